// Runs each generated function on each state from standard input, and writes the states that they leave.
// DATA_BYTES, BUFFER_BYTES and ARGUMENT_BYTES come from the command line.

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct state {
    alignas(16) uint8_t result[16];
    uint8_t arguments[ARGUMENT_BYTES];
    uint8_t buffer[BUFFER_BYTES];
    uint8_t table[DATA_BYTES];
    // A digest of the calls that were made, in order.
    uint64_t calls;
    uint64_t padding;
};

typedef void caller(uint8_t *result, const uint8_t *arguments, uint8_t *buffer);

// Ends with a null pointer.
extern caller *const callers[];

alignas(16) uint8_t table[DATA_BYTES];
static struct state state;

static uint64_t note(uint64_t argument) {
    state.calls = (state.calls ^ argument) * 0x9e3779b97f4a7c15u;
    state.calls ^= state.calls >> 29;
    return state.calls;
}

uint32_t mix_words(uint32_t a, uint32_t b, uint32_t c) {
    note(a);
    note(b);
    return (uint32_t)note(c);
}

uint64_t mix_longs(uint64_t a, uint64_t b) {
    note(a);
    return note(b);
}

double mix_floats(float a, double b) {
    uint32_t narrow;
    uint64_t wide;
    memcpy(&narrow, &a, sizeof a);
    memcpy(&wide, &b, sizeof b);
    return (int32_t)mix_longs(narrow, wide) / 256.0;
}

uint32_t mix_many(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e, uint32_t f, uint32_t g, uint32_t h,
                  uint32_t i, uint32_t j) {
    mix_words(a, b, c);
    mix_words(d, e, f);
    mix_words(g, h, i);
    return (uint32_t)note(j);
}

void stir(uint8_t *bytes) {
    for (size_t at = 0; at < 16; at++) {
        bytes[at] = (uint8_t)note(bytes[at]);
    }
}

int main(void) {
    struct state initial;
    while (fread(&initial, sizeof initial, 1, stdin) == 1) {
        for (caller *const *call = callers; *call != NULL; call++) {
            state = initial;
            memcpy(table, state.table, sizeof table);
            (*call)(state.result, state.arguments, state.buffer);
            memcpy(state.table, table, sizeof table);
            fwrite(&state, sizeof state, 1, stdout);
        }
    }
    return 0;
}
