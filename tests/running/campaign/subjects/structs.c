// Objects on the stack: one that escapes, and one that is indexed.

#include "subject.h"

struct record {
    uint32_t key;
    uint16_t count;
    int8_t low, high;
    uint64_t total;
};

SUBJECT {
    struct record record = {word, (uint16_t)wide, 3, -4, wide};
    uint32_t choices[4] = {word + 1, (uint32_t)wide, 17, word >> 5};
    stir((uint8_t *)&record);
    choices[record.key & 3] = record.count;
    *(struct record *)memory = record;
    return record.total + (uint64_t)record.low + choices[word >> 1 & 3];
}
