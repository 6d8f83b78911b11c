"""Users' names stay text, wherever they are shown. HTML is escaped by its template engine."""

import re

LATEX = str.maketrans(
    {
        **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
        **{symbol: f"{{{symbol}}}" for symbol in "[]*"},  # after a row's \\ these are its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"{\ttfamily\char34}",  # the default fonts have no other straight quote
        "`": r"\textasciigrave{}",
        "°": r"\textdegree{}",
    }
)
ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def for_terminal(text: str) -> str:
    r"""Control characters, spelled out.

    >>> print(for_terminal("\x1b[31m[red]"))
    \x1b[31m[red]
    """
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def for_spreadsheet(text: str) -> str:
    """An apostrophe goes before what a spreadsheet would run as a formula.

    >>> for_spreadsheet("=1+1"), for_spreadsheet("-3")
    ("'=1+1", '-3')
    """
    text = for_terminal(text)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not re.fullmatch(r"[+-]?\d*\.?\d+", text) else text


def for_latex(text: str) -> str:
    r"""Text that typesets as itself.

    >>> print(for_latex("a_b&c%"))
    a\_b\&c\%
    """
    return re.sub("-(?=-)", "-{}", for_terminal(text).translate(LATEX))  # -- would be a dash


def for_markdown(text: str) -> str:
    r"""An underscore inside a word means nothing in Markdown, so labels stay readable.

    >>> print(for_markdown("grey_world <b> _x_ a|b"))
    grey_world &lt;b&gt; \_x\_ a\|b
    """
    special = r"[\\`*\[\]|~$<>&]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda hit: ENTITIES.get(hit[0], f"\\{hit[0]}"), for_terminal(text))


def for_matplotlib(text: str) -> str:
    """Dollar signs would start a formula."""
    return for_terminal(text).replace("$", r"\$")
