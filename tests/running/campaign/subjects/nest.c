// Nested loops whose variables change places.

#include "subject.h"

SUBJECT {
    const uint8_t *bytes = memory;
    uint32_t a = word, b = (uint32_t)wide, c = 1;
    for (uint32_t row = 0; row <= (word & 3); row++) {
        for (uint32_t column = 0; column < (bytes[row] & 7u); column++) {
            uint32_t first = a;
            a = b;
            b = c + bytes[8 * row + column];
            c = first;
        }
        table[row] = (uint8_t)a;
    }
    return (uint64_t)(a - c) << 32 | b;
}
