"""The system tests' options. pytest finds them here even when it is given no path."""


def pytest_addoption(parser):
    parser.addoption("--opencl", default="pocl", help="see docs/development.md")
    parser.addoption("--costly", action="store_true", help="also run the tests that CI adds")
    parser.addoption("--slow", action="store_true", help="also run the full-size trials")
