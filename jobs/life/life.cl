/* The n x n grid has a border of cells that stay dead, so every cell has eight neighbours. */

/* Puts the pattern in the middle. Cells beyond the edge are left out. */
kernel void place(global const uchar *pattern, global uchar *cells, int rows, int columns, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    int x = (n - columns) / 2 + column, y = (n - rows) / 2 + row;
    if (x >= 0 && x < n && y >= 0 && y < n)
        cells[(y + 1) * (n + 2) + x + 1] = pattern[row * columns + column] != 0;
}

uchar three_across(global const uchar *middle) {
    return middle[-1] + middle[0] + middle[1];
}

/* A cell lives if its 3 x 3 block holds three, or four with itself. */
kernel void generation(global const uchar *cells, global uchar *cells_next, int n) {
    size_t width = n + 2;
    size_t at = (get_global_id(1) + 1) * width + get_global_id(0) + 1;
    global const uchar *own = cells + at;
    uchar block = three_across(own - width) + three_across(own) + three_across(own + width);
    cells_next[at] = (block == 3) | (block - *own == 3);
}
