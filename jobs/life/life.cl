/* Puts the pattern in the middle of the grid. Cells beyond its edge are left out. */
kernel void place(global const uchar *pattern, global uchar *cells, int rows, int columns, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    int x = (n - columns) / 2 + column, y = (n - rows) / 2 + row;
    if (x >= 0 && x < n && y >= 0 && y < n)
        cells[y * n + x] = pattern[row * columns + column] != 0;
}

uchar three_across(global const uchar *row, int x, int n) {
    return (x > 0 ? row[x - 1] : 0) + row[x] + (x < n - 1 ? row[x + 1] : 0);
}

/* A cell lives if its 3 x 3 block holds three, or four with itself. Beyond the edge all is dead. */
kernel void generation(global const uchar *cells, global uchar *cells_next, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    global const uchar *row = cells + y * n;
    uchar block = (y > 0 ? three_across(row - n, x, n) : 0) + three_across(row, x, n)
                  + (y < n - 1 ? three_across(row + n, x, n) : 0);
    cells_next[y * n + x] = block == 3 || block - row[x] == 3;
}
