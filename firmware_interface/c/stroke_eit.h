/* The front end's side of the stroke-eit wire protocol, version 2 (docs/protocol.md).
 * Portable C99: no allocation, no I/O, any byte order. It needs `float` to be IEEE 754 binary32. */
#ifndef STROKE_EIT_H
#define STROKE_EIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SEIT_COMPLEX = 1, SEIT_EMULATED = 2 };

/* Electrodes count from 1. Current is positive where it enters the body. */
typedef struct { uint8_t electrode; float amperes_rms; } seit_drive;

/* A channel reads U(plus) - U(minus). */
typedef struct { uint8_t plus, minus; } seit_channel;

typedef struct {
    float hz;
    uint8_t drive_count;
    const seit_drive *drives;
    uint16_t channel_count;
    const seit_channel *channels;
} seit_injection;

typedef struct {
    uint8_t flags;
    uint8_t electrodes;
    const uint8_t *ring; /* the numbers counter-clockwise from the nose, or NULL for 1, 2, 3, ... */
    size_t injection_count;
    const seit_injection *injections;
} seit_hello;

/* Tenths of a millimetre from the brain's centre: x right, y front, z up.
 * At 0, 0, 0 the host looks the name up in the 10-05 system. Give every electrode a name, or none (NULL). */
typedef struct { int16_t x, y, z; const char *name; } seit_place;

typedef struct {
    uint8_t reference;        /* the reference electrode's number, or 0 */
    const seit_place *places; /* one for each electrode, from number 1 */
} seit_layout;

/* Sends bytes to the host. It is given at most 255 at a time. */
typedef void seit_write(void *context, const uint8_t *bytes, size_t count);

/* One link to a host. Its fields are private. */
typedef struct {
    seit_write *write;
    void *context;
    const seit_hello *hello;
    const seit_layout *layout;
    uint32_t hello_id, sequence, crc, lease_start_ms;
    uint16_t lease_ms;
    uint8_t block[255], block_size, heard[16], heard_size;
} seit_link;

/* Call at start-up, and again after any change to the hello: that switches the lease off.
 * It sends the hello, which must outlive the link. */
void seit_init(seit_link *link, const seit_hello *hello, seit_write *write, void *context);

/* The same, for electrodes that form no ring. The layout must outlive the link too. */
void seit_init_with_layout(seit_link *link, const seit_hello *hello, const seit_layout *layout,
                           seit_write *write, void *context);

/* Give it each byte from the host. It may send the hello, so do not call it from an interrupt. */
void seit_hear(seit_link *link, uint8_t byte, uint32_t now_ms);

/* Whether current may flow. Ask before every injection, and keep asking while idle. */
int seit_may_drive(seit_link *link, uint32_t now_ms);

/* Send one rms voltage for each channel of the hello, or (real, imaginary) pairs with SEIT_COMPLEX. */
void seit_send_frame(seit_link *link, const float *volts, uint32_t now_ms);

#ifdef __cplusplus
}
#endif
#endif
