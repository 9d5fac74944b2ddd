"""Run pmtop beside a real workload and save its screen as a picture: `make screenshot`."""

import argparse
import glob
import os
import re
import shlex
import time

import pyte
from PIL import Image, ImageDraw, ImageFont

import harness
from terminal import Terminal

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 9, 19, 15, 10
THEMES = {"dark": ("#d8dee4", "#0f1216"), "light": ("#1f2328", "#ffffff")}
BASIC = {"black": "000000", "red": "cd3131", "green": "0dbc79", "brown": "c4a000", "blue": "2472c8",
         "magenta": "bc3fbc", "cyan": "11a8cd", "white": "e5e5e5"}
BLOCKS = "▁▂▃▄▅▆▇█"
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
# Which sides of its cell a line touches. Terminals draw these themselves, so that they join.
LINES = {"─": "lr", "━": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu"}

# Each pauses now and then, so that the charts have something to tell.
JOBS = [
    "while :; do head -c 9M /dev/urandom; sleep 3; done | xz -6",
    "timeout 5 perf bench sched pipe -l 9999999; sleep 8",
    "for f in src/model/*.c; do cc -O2 -D_GNU_SOURCE -Isrc -S -o - $f; sleep 1; done",
    "/usr/bin/python3 -c 'import time\nwhile True: bytearray(1 << 26); "
    "time.sleep(abs(time.time() % 20 - 10) / 80)'",
]


def font(name):
    return ImageFont.truetype(glob.glob(f"/usr/share/fonts/*/*/{name}.ttf")[0], FONT_SIZE)


def draw_character(draw, x, y, character, colour, face):
    right, bottom = x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1
    middle = (x + CELL_WIDTH // 2, y + CELL_HEIGHT // 2)
    if character in BLOCKS:
        top = bottom + 1 - CELL_HEIGHT * (BLOCKS.index(character) + 1) // 8
        draw.rectangle((x, top, right, bottom), colour)
    elif "\u2800" <= character <= "\u28ff":
        for bit, (across, down) in enumerate(BRAILLE_DOTS):
            if ord(character) >> bit & 1:
                left, top = x + 1 + across * CELL_WIDTH // 2, y + 1 + down * CELL_HEIGHT // 4
                draw.rectangle((left, top, left + 2, top + 2), colour)
    elif character in LINES:
        ends = {"l": (x, middle[1]), "r": (right, middle[1]),
                "u": (middle[0], y), "d": (middle[0], bottom)}
        for side in LINES[character]:
            draw.line((middle, ends[side]), colour, 3 if character == "━" else 1)
    else:
        draw.text((x, y), character, colour, face)


def render(terminal, theme="dark"):
    """What a Terminal shows now, as an image."""
    width, height = int(terminal.variable("pane_width")), int(terminal.variable("pane_height"))
    screen = pyte.Screen(width, height)
    captured = terminal.tmux("capture-pane", "-p", "-e", "-N")
    pyte.Stream(screen).feed("\r\n".join(captured.split("\n")[:height]))
    own_text, own_paper = THEMES[theme]
    size = (width * CELL_WIDTH + 2 * MARGIN, height * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, own_paper)
    draw = ImageDraw.Draw(image)
    faces = [font("DejaVuSansMono"), font("DejaVuSansMono-Bold")]
    for row in range(height):
        for column in range(width):
            cell = screen.buffer[row][column]
            text, paper = (own if name == "default" else "#" + BASIC.get(name, name)
                           for name, own in ((cell.fg, own_text), (cell.bg, own_paper)))
            if cell.reverse:
                text, paper = paper, text
            x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            draw.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), paper)
            if cell.data.strip():
                draw_character(draw, x, y, cell.data, text, faces[cell.bold])
    return image


def beside_jobs(words):
    """In namespaces of their own: the picture has no name of this machine's, and all end as one."""
    jobs = "".join(f"while :; do {job}; done >/dev/null 2>&1 & " for job in JOBS)
    return ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--uts", "--pid",
            "--mount-proc", "--kill-child", "sh", "-c",
            f"hostname demo; {jobs} {shlex.join(words)}; exit"]


def merit(shown):
    """More findings about tasks are better, and then less CPU use outside the namespace."""
    outside = re.search(r"\[unattributed\] +(\d+)", shown)
    return len(re.findall(r"● [^:\n]+: (?!CPU)", shown)), -int(outside[1]) if outside else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("--size", default="138x38")
    parser.add_argument("--seconds", type=int, default=60,
                        help="to fill the charts, and then as many to pick a frame")
    parser.add_argument("--theme", choices=THEMES, default="dark")
    options = parser.parse_args()
    width, height = map(int, options.size.split("x"))
    with Terminal(beside_jobs(harness.command()), width, height, cwd=harness.ROOT) as terminal:
        terminal.wait_for("all")
        time.sleep(options.seconds)
        best = (-1, 0)
        for _ in range(options.seconds):
            time.sleep(1)
            if (now := merit(terminal.capture())) > best:
                best, picture = now, render(terminal, options.theme)
    picture.save(options.picture, optimize=True)


if __name__ == "__main__":
    main()
