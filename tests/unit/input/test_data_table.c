#include "data_fixture.h"

#include "input/table_cells.h"

#include <math.h>
#include <stdlib.h>

static data_request table(const char *text, scalar_type type, uint64_t rows, uint64_t columns) {
    write_file("table.csv", text, strlen(text));
    return (data_request){.path = "table.csv", .type = {type, 1}, .shape = {2, {rows, columns}}};
}

static void every_dialect_gives_the_same_numbers(void **state) {
    (void)state;
    static const double expected[] = {1.5, -2, 1000, 0.25, 5, 6};
    static const char *const forms[] = {
        "1.5,-2,1000\n0.25,5,6\n",
        "1.5,-2,1000\r\n0.25,5,6",
        "1.5,-2,1000\r0.25,5,6\r\x1a",
        "\xEF\xBB\xBF+1.5, -2, 1e3\n.25, 5., 006\n",
        "1.5,\t-2,\t1000\n0.25,\t5,\t6\n",
        "1,5;-2;1000\n0,25;5;6\n",
        "sep=;\n1.5;-2;1000\n0.25;5;6\n",
        "1.5\t-2\t1000\t\n0.25\t5\t6\n",
        "1,5\t-2\t1000\n0,25\t5\t6\n",
        "  1,5  -2  1000\n 0,25   5     6\n",
        "   0.15D+01  -2.0d0  1.0D+03 \n  2.5E-01 \t 5     6\n",
        "\"x\",\"y, m\",\"z\"\"\"\n\"1.5\",\"-2\",\"1000\"\n\"0.25\",5,6\n",
        "\"1,5\",-2,1000\n\"0,25\",5,6\n",
        "Run 5 of 2024\n\nx,y,z\nm,m/s,K\n1.5,-2,1000\n\n,,\n0.25,5,6,,\n\n",
        "rate,100,Hz\nx,y,z\n1.5,-2,1000\n0.25,5,6\n",
        "\"A title\nx,y,z\n1.5,-2,1000\n0.25,5,6\n",
        "\"time\n(s)\",y,z\n1.5,-2,1000\n0.25,5,6\n",
        ",x,y,z\n,1.5,-2,1000\n,0.25,5,6\n",
        "# 1,2,3\n1.5,-2,1000 # first\n  # 4\n0.25,5,6\n#",
        "Gr\366\337e \260;b;c\n1,5;\2262;1000\240\n0,25;5;6\n",
        "01.05.2024\n1.5 -2 1000\n0.25 5 6\n",
        "x,y,z\n[1/s],[1/m],[1/K]\n1.5,-2,1000\n0.25,5,6\n",
        "######\n#TODO!\n#ID,2019,2020\n1.5,-2,1000\n#NOTE! 5\n#7,8,9\n0.25,5,6\n",
        "“1.5”,−2,\u00A01000\n0.25,5,6\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_reads(table(forms[i], SCALAR_DOUBLE, 2, 3), expected, sizeof expected);
    }
    data_request request = table("", SCALAR_DOUBLE, 1, 2);
    write_file(request.path, BYTES("\xFE\xFF\0x\0\t\0y\0\r\0\n\0001\0.\0005\0\t\x22\x12\0002"));
    assert_reads(request, expected, 2 * sizeof *expected);
}

static void mistakes_are_named_at_their_place(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"1,2\n3\n", "table.csv:2:2: column 2 is empty"},
        {"1,2\n3,4,5\n", "table.csv:2:5: column 3 holds one number too many"},
        {"1,2,3\n4,,6\n", "table.csv:2:4: column 2 is empty"},
        {"1\t\t3\n4\t5\t6\n", "table.csv:1:4: column 2 is empty"},
        {"1,2\n,4\n", "table.csv:2:2: column 1 is empty"},
        {"x\n1\n\"\"\n2\n", "table.csv:3:1: column 1 is empty"},
        {"x,y\n1,2\n3,abc\n", "table.csv:3:3: column 2 holds \"abc\", which is not a number"},
        {"x,y\n1,oops\n3,4\n", "table.csv:2:3: column 2 holds \"oops\""},
        {"1O\n2\n", "table.csv:1:1: column 1 holds \"1O\""},
        {"NA\n2\n", "missing value as nan"},
        {"1,2\n#N/A,4\n", "table.csv:2:1: column 1 holds \"#N/A\""},
        {"1,2\n1.#INF,4\n", "\"1.#INF\""},
        {"name,x\na,1\nb,2\n", "table.csv:2:1: column 1 holds \"a\""},
        {"1;2\n1.234,5;4\n", "thousands separators"},
        {"1,5;2\n1.25;4\n", "one decimal mark"},
        {"\"1,000\",2\n\"2,500\",4\n", "\"1,000\" is ambiguous"},
        {"1.000;2\n2.500;4\n", "\"1.000\" is ambiguous"},
        {"x\n1,5\n2,5\n", "2 numbers under 1 name"},
        {"3\n1,2\n", "may be one number or two"},
        {",x\n0,1.5\n1,2.5\n", "index=False"},
        {"1,2\n3,1e999\n", "too large for any type"},
        {"1,2\n3,5%\n", "percentages"},
        {"x,y,z\n1,2,\n3,4,\n", "table.csv:2:1: column 3 has a name, but is empty"},
        {"x,y\n,2\n3,4\n", "table.csv:2:1: column 1 has a name, but is empty"},
        {"x\nabout 1\n2\n", "table.csv:2:1: column 1 holds \"about\""},
        {"x\n１\n2\n", "table.csv:2:1: "},
        {"1.000\t2\n7\t4\n", "\"1.000\" is ambiguous"},
        {"1 000\t2\n2 500\t4\n", "thousands separators"},
        {" 1.0D+03-2.5D+00\n 1.0D+00 2.0D+00\n 3.0 4.0\n", "table.csv:1:2: column 1 holds"},
        {"1.000100.000\n2.000 50.000\n3.000 60.000\n", "table.csv:1:1: column 1 holds"},
        {"1.0 2.0\n1.000-100.000\n", "numbers touch"},
        {"'1','2'\n3,4\n5,6\n", "no brackets, single quotes"},
        {"[1 2]\n3 4\n5 6\n", "no brackets, single quotes"},
        {"np.float64(1.5)\n1\n2\n3\n4\n", "type names"},
        {"x\nn.d.\n1\n2\n3\n4\n", "missing value as nan"},
        {"x;y\n1;2\n#NV;5\n3;4\n", "table.csv:3:1: column 1 holds \"#NV\""},
        {"x;y\n#WERT!;6\n1;2\n3;4\n", "table.csv:2:1: column 1 holds \"#WERT!\""},
        {"x\n#¡NUM!\n1\n2\n3\n4\n", "table.csv:2:1: column 1 holds"},
        {"1\n2\n#SPILL!\n3\n4\n", "table.csv:3:1: column 1 holds"},
        {"1,2\n######,5\n3,4\n", "table.csv:2:1: column 1 holds"},
        {"1,5\n2,5\n3,25\n4,0\n", "decimal comma or thousands"},
        {"x\n1.234,50\n2.345,75\n1,00\n2,00\n", "decimal comma or thousands"},
        {"x\n1 234\n3 000\n12 345,5\n67 890\n", "decimal comma or thousands"},
        {"x,y\n", "holds no numbers"},
        {"", "holds no numbers"},
        {"0,1\n1.5,2.5\n3.5,4.5\n", "Line 1 may be a header of numbers"},
        {"# sales\n2019,2020\n1,2\n3,4\n", "Line 2 may be a header of numbers"},
        {",0,1\n0,1.5,2.5\n1,3.5,4.5\n", "header=False, index=False"},
        {"\t2019\t2020\na\t1\t2\nb\t3\t4\n", "header=False, index=False"},
        {" 0 1\n0 1.5 2.5\n1 3.5 4.5\n", "header=False, index=False"},
        {"\"x\" \"y\"\n\"1\" 1.5 2.5\n\"2\" 3.5 4.5\n", "may hold row numbers"},
        {"1,2,3,4\n5,6,7,8\n", "2 rows of 4 numbers"},
        {"x,y\n1,2\n,\n", "Line 3 is passed over, and the table would fit"},
        {"2\n0.0 1.5\n1.0 2.5\n", "Line 1 may be a count"},
        {"# points\n2\n0.5,1.5\n1.0,2.5\n", "Line 2 may be a count"},
        {"2\n1,2\n3,4\n", "Line 1 may be a count"},
        {"2 2 1\n0.5 1.5\n1.0 2.5\n", "Line 1 may be a count"},
        {"0.5E+00 1\n0.25-100 2\n", "leaves the E out of an exponent"},
        {"-.25+100 1\n0.5E+00 2\n", "leaves the E out of an exponent"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refuses(table(cases[i][0], SCALAR_DOUBLE, 2, 2), cases[i][1]);
    }
    assert_refuses(table("1,2\n3,256\n", SCALAR_UCHAR, 2, 2), "table.csv:2:3: the value in");
    assert_refuses(table("1,2\n3,0.5\n", SCALAR_INT, 2, 2), "not a whole number");
    assert_refuses(table("1,2,3\n4,5,6\n", SCALAR_INT, 3, 2), "transposed");
    write_file("table.csv", BYTES("1 2 3\n\0\0"));
    assert_refuses((data_request){.path = "table.csv", .type = {SCALAR_INT, 1}}, ".bin");
}

/* The warning begins with `expected`, or there is none. */
static void assert_warns(const char *text, const char *expected) {
    data_description found;
    error err;
    data_request request = table(text, SCALAR_DOUBLE, 0, 0);
    assert_true(data_probe(&request, &found, &err));
    found.warning.text[max_u64(strlen(expected), 1)] = '\0';
    assert_string_equal(found.warning.text, expected);
}

static void lines_that_may_be_rows_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {",\n1.5,2\n3,4\n", ":1: this line is passed over, but it may be a row of missing"},
        {"x,y\n,\n1.5,2\n", ":2: this line is passed over,"},
        {"x,y\n1.5,2\n\"\",\"\"\n3,4\n", ":3: this line is passed over,"},
        {"x;y\r\n1,5;2\r\n;", ":3: this line is passed over,"},
        {"x\ty\n\t\n1.5\t2\n\t\n\t\n", ":2: this line is passed over (with 2 more)"},
        {"v\n\"\"\n1.5\n", ":2: this line is passed over,"},
        {"v\n\n1.5\n", ":2: this line is passed over,"},
        {"1.5\n\n2.5\n", ":2: this line is passed over,"},
        {"1.5\n2.5\n\n", ":3: this line is passed over,"},
        {"1.5\n####\n2.5\n", ":2: this line is passed over,"},
        {"NA,\n1.5,2\n", ":1: this line is passed over, but it may be a row and no title"},
        {"1;NA\n1.5,2\n", ":1: this line is passed over,"},
        {"1,NA\nx,y\n1.5,2\n", ":1: this line is passed over,"},
        {"x,y\n1,lost,again\n1.5,2\n", ":2: this line is passed over,"},
        {"x,y\n1,lost\nlost,lost\n1.5,2\n", ":2: this line is passed over,"},
        {"3\n1.5\n2.5\n3.5\n", ":1: this line is read as a row, but it may be a count"},
        {"2 2\n1.5 2\n3.5 4\n", ":1: this line is read as a row, but it may be a count"},
        {"Run 5,\n,\nrate,100\nx,y\nm,-\n1.5,2\n\n3,4\n\n", ""},
        {"######\n#\n1.5\n# half-way\n2.5\n", ""},
        {"A title\n\nv\n1.5\n2.5", ""},
        {"v\n2\n1.5\n2.5\n", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_warns(cases[i][0], cases[i][1]);
    }
}

static void extreme_values_are_exact(void **state) {
    (void)state;
    static const uint64_t large[] = {UINT64_MAX, UINT64_MAX - 1, 9007199254740993, 1};
    static const int64_t least[] = {INT64_MIN, 0};
    static const float special[] = {NAN, -INFINITY, INFINITY, -0.0F};
    assert_reads(table("18446744073709551615 18446744073709551614 9007199254740993 TRUE",
                       SCALAR_ULONG, 1, 4),
                 large, sizeof large);
    assert_reads(table("9007199254740993.00 1.0", SCALAR_ULONG, 1, 2), large + 2,
                 2 * sizeof *large);
    assert_reads(table("-9223372036854775808 -0", SCALAR_LONG, 1, 2), least, sizeof least);
    assert_reads(table("NaN -inf Infinity -0", SCALAR_FLOAT, 1, 4), special, sizeof special);
    assert_refuses(table("18446744073709551616", SCALAR_ULONG, 1, 1), "outside the range");
    assert_refuses(table("-9223372036854775809", SCALAR_LONG, 1, 1), "outside the range");
}

static void reals_round_as_the_c_library_does(void **state) {
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 100000; i++) {
        char text[64];
        snprintf(text, sizeof text, i % 2 ? "%.*e" : "%.*f", 1 + i % 19,
                 (erand48(seed) - 0.5) * pow(10, i % 53 - 26));
        cell_number got;
        assert_true(cell_number_parse(text, &got));
        assert_true(number_as_real(got.value) == strtod(text, NULL));
    }
}

static void rows_may_be_longer_than_the_window(void **state) {
    (void)state;
    enum { COLUMNS = 40000 };
    static int32_t expected[2 * COLUMNS];
    static char text[2 * COLUMNS * 10];
    char *end = text;
    for (int i = 0; i < 2 * COLUMNS; i++) {
        expected[i] = -i - 1;
        end += sprintf(end, "−%d%s", i + 1, (i + 1) % COLUMNS == 0 ? "\r\n" : ",");
    }
    assert_reads(table(text, SCALAR_INT, 2, COLUMNS), expected, sizeof expected);
}

/* The comment's length puts each byte of the last two rows at the end of a piece in turn. */
static void a_piece_may_end_anywhere(void **state) {
    (void)state;
    static char text[CELLS_PIECE_BYTES + 64];
    static const char rows[] = "\r\n\"1\",−2 #N\r\n3,";
    static const double expected[] = {1, -2, 3, 4};
    for (int short_by = 0; short_by <= (int)sizeof rows; short_by++) {
        int width = (int)CELLS_PIECE_BYTES - 1 - short_by;
        snprintf(text, sizeof text, "#%*s%s4", width, "", rows);
        assert_reads(table(text, SCALAR_DOUBLE, 2, 2), expected, sizeof expected);
        snprintf(text, sizeof text, "#%*s%sé", width, "", rows);
        assert_refuses(table(text, SCALAR_DOUBLE, 2, 2), "table.csv:3:3: column 2 holds \"é\"");
    }
}

static void endless_text_is_refused(void **state) {
    (void)state;
    static char text[4 * LIMIT_TABLE_HEADER_LINES + 1];
    for (size_t i = 0; i + 1 < sizeof text; i++) {
        text[i] = i % 2 ? '\n' : 'x';
    }
    assert_refuses(table(text, SCALAR_INT, 1, 1), "the limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dialect_gives_the_same_numbers),
        cmocka_unit_test(mistakes_are_named_at_their_place),
        cmocka_unit_test(lines_that_may_be_rows_are_named),
        cmocka_unit_test(extreme_values_are_exact),
        cmocka_unit_test(reals_round_as_the_c_library_does),
        cmocka_unit_test(rows_may_be_longer_than_the_window),
        cmocka_unit_test(a_piece_may_end_anywhere),
        cmocka_unit_test(endless_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
