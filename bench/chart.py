"""A bar chart of link times, as SVG."""

from html import escape

from bench.measure import format_time

LABEL_WIDTH, BAR_WIDTH, VALUE_WIDTH, ROW_HEIGHT = 250, 440, 90, 22


def bar_chart(groups: dict[str, dict[str, float]]) -> str:
    """One group of bars for each workload, on a linear scale of its own. reweld's bars are coloured."""
    shapes, y = [], 8
    for title, times in groups.items():
        y += ROW_HEIGHT
        shapes.append(f'<text x="8" y="{y - 6}" font-weight="bold">{escape(title)}</text>')
        for label, value in sorted(times.items(), key=lambda item: -item[1]):
            width = max(1.0, BAR_WIDTH * value / max(times.values()))
            colour = "#d9480f" if label.startswith("reweld") else "#868e96"
            shapes += [f'<text x="{LABEL_WIDTH - 8}" y="{y + 15}" text-anchor="end">{escape(label)}</text>',
                       f'<rect x="{LABEL_WIDTH}" y="{y + 3}" width="{width:.1f}" height="16" fill="{colour}"/>',
                       f'<text x="{LABEL_WIDTH + width + 6:.1f}" y="{y + 15}">{format_time(value)}</text>']
            y += ROW_HEIGHT
        y += 8
    size = f'width="{LABEL_WIDTH + BAR_WIDTH + VALUE_WIDTH}" height="{y}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
                      f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
