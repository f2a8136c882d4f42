"""Text that tries to notify people, load images or break out of its place in a post."""

import random

PIECES = [
    *[
        "@all",
        "@channel",
        "@here",
        "@lead",
        "\\@all",
        "&#64;all",
        "&commat;all",
        "@",
        "all",
        "x",
        "_",
        "*",
        "\\",
    ],
    *[
        "![a](http://127.0.0.1:9/a.png)",
        "![a]",
        "[a]: //127.0.0.1:9/a.png",
        "[a]",
        "](",
        "[",
        "(",
        ")",
        ":",
        "!",
    ],
    *[
        "http://127.0.0.1:9/",
        "www.example.invalid",
        "<http://127.0.0.1:9>",
        "<img src=x>",
        "|",
        "#",
        ">",
        "- ",
    ],
    *[
        "`",
        "`",
        "``",
        "```",
        "~~~",
        " ",
        " ",
        " ",
        "    ",
        "\t",
        "\n",
        "\n",
        "\n\n",
        "\r",
        "\u2028",
        "\x1b[2J",
    ],
]


def hostile_texts(count, seed=7):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES, k=chance.randint(1, 9))) for _ in range(count)]
