// What a subject of the campaign defines, and what it may use. It must have no undefined behaviour on any input.

#include <stdint.h>

// `memory` is aligned to 16 bytes, and has at least 64.
uint64_t subject(uint64_t wide, uint32_t word, void *memory, double real, float single);

// Has at least 64 bytes.
extern _Alignas(16) uint8_t table[];

// The driver notes each call of these, with its arguments.
uint32_t mix_words(uint32_t, uint32_t, uint32_t);
uint64_t mix_longs(uint64_t, uint64_t);
double mix_floats(float, double);
uint32_t mix_many(uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t);
// Reads and writes 16 bytes.
void stir(uint8_t *);

#define SUBJECT uint64_t subject(uint64_t wide, uint32_t word, void *memory, double real, float single)

// Which NaN an operation gives is open, so none may be seen.
static inline double number(double value) { return value == value ? value : 0.25; }

static inline uint64_t bits(double value) {
    union { double real; uint64_t whole; } both = {number(value)};
    return both.whole;
}
