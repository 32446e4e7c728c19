"""`python -m clrunner report PATH`"""

import argparse
import sys

from .errors import BY_STATUS, Error


def main() -> None:
    parser = argparse.ArgumentParser("python -m clrunner", allow_abbrev=False)
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "report", help="write the results as one HTML page", allow_abbrev=False
    )
    command.add_argument("path", help="a folder of results, of a job or a sweep; or a job file")
    command.add_argument("--to", metavar="FILE", help="default: report.html among the results")
    given = parser.parse_args()

    from .report import write_report

    try:
        print(write_report(given.path, given.to))
    except (Error, OSError) as error:
        print(f"clrunner: {error}", file=sys.stderr)
        sys.exit(next((status for status, kind in BY_STATUS.items() if type(error) is kind), 1))


if __name__ == "__main__":
    main()
