"""Makers of texts that are made of signs. Each takes a `random.Random`, and gives another text every time."""


def grid(chance, cells, weights=None, width=40, height=20):
    return "\n".join("".join(chance.choices(cells, weights, k=width)) for _ in range(height))


def morse(chance):
    return " ".join("".join(chance.choices(".-", k=chance.randint(1, 4))) for _ in range(200))


def brainfuck(chance):
    return "".join(chance.choice("+-") * chance.randint(1, 20) + chance.choice([".", ">.", "<."]) for _ in range(70))


def maze(chance):
    rows = [grid(chance, cells, width=14, height=1) for _ in range(10) for cells in (["+--", "+  "], ["|  ", "   "])]
    return "+\n".join(rows)


def labelled_table(chance):
    return "\n".join(f"| no {row:02} " + grid(chance, ["| + ", "| - "], width=4, height=1) + "|" for row in range(40))


def star_on_each_line(chance):
    return "." + "".join("\n" + " " * chance.randrange(60) + "*" for _ in range(16))


MAKERS = {
    "drawing": lambda chance: grid(chance, "/\\|_-.*#+ "),
    "drawing with letters": lambda chance: grid(chance, "/\\|_-.oOX "),
    "two signs": lambda chance: grid(chance, "#."),
    "layout alone": lambda chance: grid(chance, "* ", [1, 6]),
    "a star on each line": star_on_each_line,
    "Morse": morse,
    "Brainfuck": brainfuck,
    "maze": maze,
    "table": lambda chance: grid(chance, ["| ✓ ", "| × "], width=10, height=30),
    "labelled table": labelled_table,
    "box drawing": lambda chance: grid(chance, "─│┼ "),
    "blocks": lambda chance: grid(chance, "█ "),
    "Braille": lambda chance: grid(chance, "⠀⣿⡇", [6, 3, 1]),
    "emoji": lambda chance: grid(chance, "🟥🟦"),
}
