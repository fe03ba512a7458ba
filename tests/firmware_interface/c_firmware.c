/* A front end on standard input and output, built on the C encoder. Its clock is the count of bytes
 * heard. After each zero byte it sends a frame if it may drive.
 * With an argument it has complex values and a clockwise ring, a clock about to wrap, and volts from that file.
 * With LAYOUT in the environment it states a layout. */
#include <stdio.h>
#include <stdlib.h>

#include "stroke_eit.h"

static void to_stdout(void *context, const uint8_t *bytes, size_t count) { fwrite(bytes, 1, count, context); }

int main(int count, char **arguments) {
    static const seit_drive first[] = {{1, 1e-4f}, {2, -1e-4f}}, second[] = {{2, 1e-4f}, {3, -1e-4f}};
    static const uint8_t clockwise[] = {1, 4, 3, 2};
    static seit_channel channels[1000] = {{3, 4}, {4, 1}};
    static float volts[2000] = {-0.0025f, 0.5f};
    seit_injection injections[] = {{10000, 2, first, 1, channels}, {10000, 2, second, 1, channels + 1}};
    seit_hello hello = {0, 4, NULL, 2, injections};
    static const seit_place places[] = {{0, 0, 0, "Fpz"}, {-770, 55, -160, "left"}, {0, 0, 0, "Oz"}, {0, 0, 0, "ear"}};
    static const seit_layout layout = {4, places};
    seit_link link;
    uint32_t now_ms = 1000;

    if (count > 1) {
        FILE *file = fopen(arguments[1], "rb");
        injections[1].channel_count = (uint16_t)(fread(volts, 2 * sizeof *volts, 1000, file) - 1);
        fclose(file);
        for (int i = 2; i < 1000; i++) channels[i] = channels[1];
        hello.flags = SEIT_COMPLEX;
        hello.ring = clockwise;
        now_ms = UINT32_MAX - 20;
    }
    if (getenv("LAYOUT")) seit_init_with_layout(&link, &hello, &layout, to_stdout, stdout);
    else seit_init(&link, &hello, to_stdout, stdout);
    for (int byte; (byte = getchar()) != EOF; now_ms++) {
        seit_hear(&link, (uint8_t)byte, now_ms);
        if (!byte && seit_may_drive(&link, now_ms)) seit_send_frame(&link, volts, now_ms);
    }
    return 0;
}
