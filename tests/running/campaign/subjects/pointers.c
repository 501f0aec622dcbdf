// Neighbouring accesses, pointers that may alias, and volatile ones.

#include "subject.h"

SUBJECT {
    uint32_t *cells = memory, *some = cells + (word & 3);
    uint32_t a = cells[0], b = cells[1];
    *some = (uint32_t)wide;
    uint32_t c = cells[2], d = cells[3];
    cells[4] = a + d;
    cells[5] = b - c;
    ((uint8_t *)memory)[wide & 31] = (uint8_t)word;
    volatile uint8_t *port = table;
    port[1] = port[0];
    return (uint64_t)((int8_t *)memory)[17] + cells[5];
}
