#include "io/export/picture/canvas.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { GLYPH_COLS = 5, GLYPH_ROWS = 7, DOT = RB_LETTER_HEIGHT / GLYPH_ROWS };

static const char *const glyphs[128] = {
    ['0'] = ".###. #...# #..## #.#.# ##..# #...# .###.",
    ['1'] = "..#.. .##.. ..#.. ..#.. ..#.. ..#.. .###.",
    ['2'] = ".###. #...# ....# ...#. ..#.. .#... #####",
    ['3'] = "####. ....# ....# .###. ....# ....# ####.",
    ['4'] = "...#. ..##. .#.#. #..#. ##### ...#. ...#.",
    ['5'] = "##### #.... ####. ....# ....# #...# .###.",
    ['6'] = ".###. #.... #.... ####. #...# #...# .###.",
    ['7'] = "##### ....# ...#. ..#.. ..#.. .#... .#...",
    ['8'] = ".###. #...# #...# .###. #...# #...# .###.",
    ['9'] = ".###. #...# #...# .#### ....# ....# .###.",
    ['.'] = "..... ..... ..... ..... ..... .##.. .##..",
    ['-'] = "..... ..... ..... .###. ..... ..... .....",
    ['+'] = "..... ..#.. ..#.. ##### ..#.. ..#.. .....",
    ['N'] = "#...# ##..# ##..# #.#.# #..## #..## #...#",
    ['a'] = "..... ..... .###. ....# .#### #...# .####",
    ['e'] = "..... ..... .###. #...# ##### #.... .####",
    ['f'] = "..##. .#... ####. .#... .#... .#... .#...",
    ['i'] = "..#.. ..... .##.. ..#.. ..#.. ..#.. .###.",
    ['m'] = "..... ..... ##.#. #.#.# #.#.# #.#.# #.#.#",
    ['n'] = "..... ..... ####. #...# #...# #...# #...#",
    ['o'] = "..... ..... .###. #...# #...# #...# .###.",
    ['s'] = "..... ..... .#### #.... .###. ....# ####.",
    ['x'] = "..... ..... #...# .#.#. ..#.. .#.#. #...#",
};

static int64_t line_bytes(rb_shape size) {
    return 1 + size.cols * (int64_t)sizeof(rb_colour);
}

rb_status rb_canvas_new(rb_shape size, rb_canvas *canvas) {
    *canvas = (rb_canvas){size, calloc(size.rows, line_bytes(size))};
    if (!canvas->lines) return rb_fail("out of host memory for the picture");
    rb_canvas_fill(canvas, rb_block_of(size), (rb_colour){255, 255, 255});
    return RB_OK;
}

void rb_canvas_fill(const rb_canvas *canvas, rb_block place, rb_colour colour) {
    rb_span rows = rb_overlap(place.rows, (rb_span){0, canvas->size.rows});
    rb_span cols = rb_overlap(place.cols, (rb_span){0, canvas->size.cols});
    for (int64_t row = rows.first; row < rb_end(rows); row++) {
        rb_colour *pixels = (rb_colour *)(canvas->lines + row * line_bytes(canvas->size) + 1);
        for (int64_t col = cols.first; col < rb_end(cols); col++) pixels[col] = colour;
    }
}

void rb_canvas_letter(const rb_canvas *canvas, int64_t top, int64_t left, const char *text) {
    for (; *text; text++, left += RB_LETTER_WIDTH) {
        const char *glyph = glyphs[*text & 127];
        for (int64_t at = 0; glyph && glyph[at]; at++) {
            rb_block dot = {{top + at / (GLYPH_COLS + 1) * DOT, DOT},
                            {left + at % (GLYPH_COLS + 1) * DOT, DOT}};
            if (glyph[at] == '#') rb_canvas_fill(canvas, dot, (rb_colour){40, 40, 40});
        }
    }
}

static void write_chunk(FILE *file, const char *kind, const void *data, uint32_t bytes) {
    fwrite(&(uint32_t){htonl(bytes)}, 4, 1, file);
    fputs(kind, file);
    fwrite(data, 1, bytes, file);
    fwrite(&(uint32_t){htonl(crc32(crc32(0, (const Bytef *)kind, 4), data, bytes))}, 4, 1, file);
}

rb_status rb_canvas_write_png(const rb_canvas *canvas, FILE *file) {
    uLong plain_bytes = canvas->size.rows * line_bytes(canvas->size),
          bytes = compressBound(plain_bytes);
    Bytef *packed = malloc(bytes);
    if (!packed || compress(packed, &bytes, canvas->lines, plain_bytes) != Z_OK) {
        free(packed);
        return rb_fail("out of host memory for the picture");
    }
    enum { HEADER_BYTES = 13, TRUE_COLOUR = 2 };
    struct {
        uint32_t width, height;
        uint8_t bits, colour_type, methods[3];
    } header = {htonl(canvas->size.cols), htonl(canvas->size.rows), 8, TRUE_COLOUR};
    fputs("\x89PNG\r\n\x1a\n", file);
    write_chunk(file, "IHDR", &header, HEADER_BYTES);
    write_chunk(file, "IDAT", packed, bytes);
    write_chunk(file, "IEND", "", 0);
    free(packed);
    return RB_OK;
}
