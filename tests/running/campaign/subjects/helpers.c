// Functions of other signatures: narrow values, a struct by value, and arguments on the stack.

#include "subject.h"

struct pair {
    uint32_t first, second;
};

__attribute__((noinline)) int16_t narrow(int8_t a, uint16_t b, struct pair pair) {
    return (int16_t)((uint32_t)a + (b < pair.first ? pair.second : b));
}

__attribute__((noinline)) uint32_t many(uint64_t a, uint64_t b, int8_t c, uint32_t d, uint32_t e, uint32_t f,
                                        uint32_t g, uint32_t h, uint32_t i, uint32_t j) {
    return (uint32_t)(a >> 32) + ((uint32_t)b ^ (uint32_t)c) - (d & e) + (f | g) + (h ^ i) - j;
}

SUBJECT {
    uint32_t *cells = memory;
    int16_t small = narrow((int8_t)word, (uint16_t)wide, (struct pair){cells[0], word});
    return many(wide, cells[1], (int8_t)small, word, cells[2], 5, cells[3], 6, cells[4], (uint32_t)small);
}
