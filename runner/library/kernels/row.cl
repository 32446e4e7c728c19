/* Fills up to 16 slots of a row of `columns`. Each has a word, and four bits of `sizes` and of
 * `sources`. With a size of 0 the word is its value. Otherwise that is so many bytes of one of the
 * buffers, from the offset that the word gives. */

kernel GROUPED void NAMED(extract)(global ulong *to, ulong to_index, uint count, ulong16 words,
                                   ulong sizes, ulong sources, global const uchar *a,
                                   global const uchar *b, global const uchar *c,
                                   global const uchar *d) {
    for (uint i = (uint)get_local_id(0); i < count; i += ITEMS) {
        uint size = (uint)(sizes >> 4 * i) & 15, source = (uint)(sources >> 4 * i) & 15;
        /* An array would need a stack on a GPU. */
        ulong8 eight = i & 8 ? words.hi : words.lo;
        ulong4 four = i & 4 ? eight.hi : eight.lo;
        ulong2 two = i & 2 ? four.hi : four.lo;
        ulong word = i & 1 ? two.hi : two.lo;
        ulong value = size == 0 ? word : 0;
        /* By its bits: Oclgrind takes the wrong case of a switch over four of them. */
        global const uchar *from = source & 2 ? (source & 1 ? d : c) : (source & 1 ? b : a);
        for (uint k = 0; k < size; k++) {
            value |= (ulong)from[word + k] << 8 * k;
        }
        to[to_index + i] = value;
    }
}
