"""A panel as inline SVG. It has no ids and no styles, so any number can share a page."""

from html import escape

from controlarm.report.drawing.marks import WHITE, WIDTH, Box, Dot, Label, Line, Mark, Panel, Squares
from controlarm.report.wording import one_line


def panel_svg(panel: Panel) -> str:
    opening = f'<svg viewBox="0 0 {WIDTH} {panel.height:g}" role="img" aria-label="{_text(panel.description)}">'
    return opening + "".join(map(_element, panel.marks)) + "</svg>"


def _element(mark: Mark) -> str:
    match mark:
        case Line(points, colour, width, dashed):
            path = "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
            dashes = ' stroke-dasharray="3 2.5"' if dashed else ""
            return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:g}"{dashes}/>'
        case Box(x, y, width, height, colour):
            return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'
        case Dot(x, y, colour, filled, radius):
            paint = f'fill="{colour if filled else WHITE}" stroke="{colour}" stroke-width="1.2"'
            return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:g}" {paint}/>'
        case Squares(corners, side, colour):
            square = f"h{side:.2f}v{side:.2f}h-{side:.2f}z"
            path = "".join(f"M{x:.1f} {y:.1f}{square}" for x, y in corners)
            return f'<path d="{path}" fill="{colour}"/>'
        case Label():
            return _label(mark)


def _label(label: Label) -> str:
    x, y = label.baseline
    whole = one_line(label.text)
    shown = label.shortened(whole)
    style = f'font-size="{label.size:g}" text-anchor="{label.anchor}" fill="{label.colour}"'
    style += ' font-weight="bold"' if label.bold else ""
    style += f' transform="rotate(-90 {x:.1f} {y:.1f})"' if label.turned else ""
    tooltip = "" if shown == whole else f"<title>{escape(whole)}</title>"
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(shown)}{tooltip}</text>'


def _text(text: str) -> str:
    return escape(one_line(text))
