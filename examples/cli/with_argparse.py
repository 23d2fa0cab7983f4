"""An argparse program."""

import argparse

from rushlight.gateway import annotate


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Work with text.")
    commands = parser.add_subparsers(required=True)
    shout = annotate(commands.add_parser("shout", help="Say words in capitals."), read_only=True)
    shout.add_argument("--times", type=int, choices=range(1, 11), default=1, help="How often to say it.")
    shout.add_argument("words", nargs="+")
    return parser


if __name__ == "__main__":
    given = make_parser().parse_args()
    for _ in range(given.times):
        print(" ".join(given.words).upper())
