// Boost.Compute's scan or sort, many times over, on raw files of 32-bit scalars.
// Usage: arrays scan-int|scan-float|sort TIMES FROM_FOLDER TO_FOLDER
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/sort_by_key.hpp>
#include <boost/compute/container/vector.hpp>

#include <filesystem>
#include <fstream>
#include <vector>

namespace compute = boost::compute;
using std::filesystem::path;

template <class T> static compute::vector<T> load(const path &file) {
    std::vector<T> host(std::filesystem::file_size(file) / sizeof(T));
    std::ifstream(file).read(reinterpret_cast<char *>(host.data()), host.size() * sizeof(T));
    return compute::vector<T>(host.begin(), host.end());
}

template <class T> static void save(const compute::vector<T> &array, const path &file) {
    std::vector<T> host(array.size());
    compute::copy(array.begin(), array.end(), host.begin());
    std::ofstream(file).write(reinterpret_cast<char *>(host.data()), host.size() * sizeof(T));
}

template <class T> static void scan(int times, const path &from, const path &to) {
    compute::vector<T> terms = load<T>(from / "terms.raw"), sums(terms.size());
    for (int i = 0; i < times; i++) {
        compute::inclusive_scan(terms.begin(), terms.end(), sums.begin());
    }
    save(sums, to / "sums.raw");
}

static void sort(int times, const path &from, const path &to) {
    auto first_keys = load<cl_uint>(from / "keys.raw"), keys = first_keys;
    auto first_values = load<cl_uint>(from / "values.raw"), values = first_values;
    for (int i = 0; i < times; i++) {
        compute::copy(first_keys.begin(), first_keys.end(), keys.begin());
        compute::copy(first_values.begin(), first_values.end(), values.begin());
        compute::sort_by_key(keys.begin(), keys.end(), values.begin());
    }
    save(keys, to / "keys.raw");
    save(values, to / "values.raw");
}

int main(int count, char **words) {
    if (count != 5) {
        return 2;
    }
    std::string work = words[1];
    auto run = work == "sort" ? sort : work == "scan-int" ? scan<cl_int> : scan<cl_float>;
    run(std::stoi(words[2]), words[3], words[4]);
}
