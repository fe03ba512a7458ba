#include "stroke_eit.h"

#include <string.h>

enum { VERSION = 1, LAYOUT_VERSION = 2, LAYOUT_FLAG = 4 };
enum { QUERY = 0x01, START = 0x02, STOP = 0x03, HELLO = 0x81, FRAME = 0x82 };
#define CRC_SEED UINT32_C(0xFFFFFFFF)

typedef void sink(seit_link *link, uint8_t byte);
typedef char float_must_have_four_bytes[sizeof(float) == 4 ? 1 : -1];

static uint32_t crc_step(uint32_t crc, uint8_t byte) {
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? UINT32_C(0xEDB88320) : 0);
    return crc;
}

static void add_to_crc(seit_link *link, uint8_t byte) { link->crc = crc_step(link->crc, byte); }

/* COBS: a block is its own size, then up to 254 bytes that are not zero. */
static void send_block(seit_link *link) {
    link->block[0] = link->block_size;
    link->write(link->context, link->block, link->block_size);
    link->block_size = 1;
}

static void send_byte(seit_link *link, uint8_t byte) {
    add_to_crc(link, byte);
    if (link->block_size == 255) send_block(link);
    if (byte) link->block[link->block_size++] = byte;
    else send_block(link);
}

static void put_integer(seit_link *link, sink *put, uint32_t value, int bytes) {
    for (; bytes; bytes--, value >>= 8) put(link, (uint8_t)value);
}

static void put_float(seit_link *link, sink *put, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_integer(link, put, bits, 4);
}

static void put_layout(seit_link *link, sink *put) {
    put(link, link->layout->reference);
    for (int i = 0; i < link->hello->electrodes; i++) {
        const seit_place *place = &link->layout->places[i];
        uint8_t length = place->name ? (uint8_t)strlen(place->name) : 0;
        put_integer(link, put, (uint16_t)place->x, 2);
        put_integer(link, put, (uint16_t)place->y, 2);
        put_integer(link, put, (uint16_t)place->z, 2);
        put(link, length);
        for (size_t j = 0; j < length; j++) put(link, (uint8_t)place->name[j]);
    }
}

static void put_hello(seit_link *link, sink *put) {
    const seit_hello *hello = link->hello;
    put(link, (uint8_t)(hello->flags | (link->layout ? LAYOUT_FLAG : 0)));
    put(link, hello->electrodes);
    for (int i = 0; i < hello->electrodes; i++) put(link, hello->ring ? hello->ring[i] : (uint8_t)(i + 1));
    if (link->layout) put_layout(link, put);
    for (size_t i = 0; i < hello->injection_count; i++) {
        const seit_injection *injection = &hello->injections[i];
        put_float(link, put, injection->hz);
        put(link, injection->drive_count);
        put_integer(link, put, injection->channel_count, 2);
        for (size_t j = 0; j < injection->drive_count; j++) {
            put(link, injection->drives[j].electrode);
            put_float(link, put, injection->drives[j].amperes_rms);
        }
        for (size_t j = 0; j < injection->channel_count; j++) {
            put(link, injection->channels[j].plus);
            put(link, injection->channels[j].minus);
        }
    }
}

static const uint8_t delimiter = 0;

static void begin_packet(seit_link *link, uint8_t kind) {
    link->write(link->context, &delimiter, 1);
    link->crc = CRC_SEED;
    link->block_size = 1;
    send_byte(link, kind == HELLO && link->layout ? LAYOUT_VERSION : VERSION);
    send_byte(link, kind);
}

static void end_packet(seit_link *link) {
    put_integer(link, send_byte, ~link->crc, 4);
    send_block(link);
    link->write(link->context, &delimiter, 1);
}

static void send_hello(seit_link *link) {
    begin_packet(link, HELLO);
    put_hello(link, send_byte);
    end_packet(link);
}

void seit_init(seit_link *link, const seit_hello *hello, seit_write *write, void *context) {
    seit_init_with_layout(link, hello, NULL, write, context);
}

void seit_init_with_layout(seit_link *link, const seit_hello *hello, const seit_layout *layout,
                           seit_write *write, void *context) {
    *link = (seit_link){.write = write, .context = context, .hello = hello, .layout = layout, .crc = CRC_SEED};
    put_hello(link, add_to_crc);
    link->hello_id = ~link->crc;
    send_hello(link);
}

void seit_send_frame(seit_link *link, const float *volts, uint32_t now_ms) {
    const seit_hello *hello = link->hello;
    begin_packet(link, FRAME);
    put_integer(link, send_byte, link->hello_id, 4);
    put_integer(link, send_byte, link->sequence++, 4);
    put_integer(link, send_byte, now_ms, 4);
    for (size_t i = 0; i < hello->injection_count; i++) {
        uint32_t values = (uint32_t)hello->injections[i].channel_count * (hello->flags & SEIT_COMPLEX ? 2 : 1);
        while (values--) put_float(link, send_byte, *volts++);
    }
    end_packet(link);
}

int seit_may_drive(seit_link *link, uint32_t now_ms) {
    /* Forget a lease that has run out, or it would come back when the clock wraps. */
    if ((uint32_t)(now_ms - link->lease_start_ms) >= link->lease_ms) link->lease_ms = 0;
    return link->lease_ms != 0;
}

static uint32_t get_integer(const uint8_t *bytes, int count) {
    uint32_t value = 0;
    while (count--) value = value << 8 | bytes[count];
    return value;
}

static void obey(seit_link *link, const uint8_t *content, size_t size, uint32_t now_ms) {
    uint32_t crc = CRC_SEED;
    if (size < 6) return;
    for (size_t i = 0; i < size - 4; i++) crc = crc_step(crc, content[i]);
    if ((uint32_t)~crc != get_integer(content + size - 4, 4)) return;
    if (content[0] != VERSION || content[1] == QUERY) {
        send_hello(link);
    } else if (content[1] == STOP) {
        link->lease_ms = 0;
    } else if (content[1] == START && size == 12) {
        int approved = get_integer(content + 2, 4) == link->hello_id;
        link->lease_start_ms = now_ms;
        link->lease_ms = approved ? (uint16_t)get_integer(content + 6, 2) : 0;
        if (!approved) send_hello(link);
    }
}

void seit_hear(seit_link *link, uint8_t byte, uint32_t now_ms) {
    size_t size = link->heard_size, at = 0;
    if (byte) {
        if (size < sizeof link->heard) link->heard[link->heard_size++] = byte;
        return;
    }
    /* Undo COBS in place: in a packet this short, every block's size but the first stands for a zero. */
    while (at < size) {
        size_t next = at + link->heard[at];
        link->heard[at] = 0;
        at = next;
    }
    link->heard_size = 0;
    if (size && at == size && size < sizeof link->heard) obey(link, link->heard + 1, size - 1, now_ms);
}
