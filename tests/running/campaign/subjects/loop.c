// A loop with invariants to hoist, and a second exit.

#include "subject.h"

SUBJECT {
    uint32_t *cells = memory, sum = (uint32_t)wide;
    for (uint32_t at = 0; at < (word & 15); at++) {
        uint32_t cell = cells[at];
        if (cell == 0x7fffffff) {
            return at;
        }
        sum = (sum ^ 0x12345679) + cell + table[at];
        cells[at] = sum;
    }
    return sum;
}
