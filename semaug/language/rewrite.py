"""Renames objects in an instruction."""

import re
import unicodedata

# Those that don't hold both ways, as "near" does.
RELATIONS = (
    "on top of|on|onto|in front of|in|into|inside|under|above|behind|(?:to the )?(?:left|right) of"
)


def bare(name: str) -> str:
    """A name without its article, in single spaces."""
    return re.sub(r"(?i)^(an?|the) ", "", " ".join(name.split()))


def label(name: str) -> str:
    """A name as it is looked up, however it was typed."""
    return unicodedata.normalize("NFC", bare(name).casefold())


def mentions(instruction: str, name: str) -> bool:
    return re.search(_whole(name), instruction, re.IGNORECASE) is not None


def trade(instruction: str, one: str, other: str) -> str:
    """Each name in place of the other, as their objects trade places in the frames."""
    # Longer first, so that "green can" isn't read as "can".
    long, short = sorted((bare(one), bare(other)), key=len, reverse=True)

    def replace(match: re.Match[str]) -> str:
        name = short if match["long"] else long
        if match["article"]:
            return f"{match['article'][0]}{'n' * (name[0].lower() in 'aeiou')} {name}"
        return name[0].upper() + name[1:] if match.start() == 0 and match[0][0].isupper() else name

    pattern = rf"(?:\b(?P<article>an?)\s+)?(?:(?P<long>{_whole(long)})|{_whole(short)})"
    return re.sub(pattern, replace, instruction, flags=re.IGNORECASE)


def reversed_relation(instruction: str) -> str | None:
    """The two things that it relates, the other way round. None if their order is no matter."""
    article = r"\b(?:the|an?) "
    pattern = rf"(.*?{article})(.+?)( (?:{RELATIONS}) {article})([^,.]+?)(\.?)"
    found = re.fullmatch(pattern, instruction, re.IGNORECASE)
    if not found or label(found[2]) == label(found[4]):
        return None
    return found.expand(r"\1\4\3\2\5")


def _whole(name: str) -> str:
    words = r"\s+".join(map(re.escape, bare(name).split()))
    return rf"(?<!\w){words}(?!\w)"
