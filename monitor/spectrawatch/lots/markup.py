"""Building HTML and SVG as a tree, so that users' text can only ever be text."""

from xml.etree.ElementTree import Element


def tag(name: str, /, *children: Element | str, **attributes: object) -> Element:
    """An element with either text or elements in it. `_` in an attribute's name stands for `-`."""
    element = Element(name)
    for key, value in attributes.items():
        element.set(
            key.strip("_").replace("_", "-"), f"{value:.1f}" if isinstance(value, float) else str(value)
        )
    element.text = "".join(child for child in children if isinstance(child, str))
    element.extend([child for child in children if isinstance(child, Element)])
    return element
