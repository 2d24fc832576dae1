"""What the name of a column says about it."""

import re
from collections.abc import Collection, Sequence

MULTI_LABEL = "labels"  # the word of --task for several classes on one node

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|idx|no|nr|node|vertex)$|^nodeid$)|[a-z]I[dD]$|编号|学号")
PLAIN_ID_NAME = re.compile(r"(?i)id|node[ _]?(id)?")
INDEX_NAME = re.compile(r"(?i)unnamed.*|index|level_0|__index_level_0__|\.\.\.1|row[ _.]?(id|nr|names?|number)?|#|序号")
EDGE_DETAIL_NAME = re.compile(
    r"(?i)(.*[\W_])?(weights?|amount|value|count|score|rating|price|cost|distance|duration|length|sign|time|"
    r"timestamp|date|year|type|relation|label)|w|(edge|link)[ _]?id|权重|金额"
)

# The words for the start of an edge, and for its end.
END_WORDS = [
    ("source src from sender origin citing payer caller 起点 源", "target tgt trg dst dest destination to receiver "
     "recipient cited payee callee 终点 目标"),
    ("start", "end"), ("head", "tail"), ("follower", "followee followed"), ("left", "right"),
    ("1", "2"), ("a", "b"), ("u", "v"), ("i", "j"), ("x", "y"),
]  # fmt: skip
# Such a word names a node by its part in an edge, and so says nothing about its kind.
ROLE_WORDS = {
    *" ".join(words for pair in END_WORDS for words in pair).split(),
    *("friend", "neighbor", "neighbour", "contact", "partner", "peer", "other", "parent", "child", "manager", "boss"),
    *("follows", "following", "buyer", "seller", "winner", "loser", "lender", "borrower", "rater", "ratee", "reply"),
    *("ref", "reference", "cites", "citation", "link", "linked", "related", "next", "ego", "alter", "col", "row"),
    *("mentor", "advisor", "adviser", "supervisor", "spouse", "colleague", "coauthor", "referrer", "similar"),
}
CLASS_WORDS = {
    *("class", "label", "category", "cluster", "community", "group", "type", "kind", "code", "zip", "zipcode"),
    *("postcode", "topic", "genre", "segment", "department", "region", "team", "club", "block", "类别", "标签"),
}
QUANTITY_WORDS = {
    *("age", "price", "cost", "income", "salary", "revenue", "sales", "amount", "spend", "count", "total", "size"),
    *("weight", "height", "length", "duration", "days", "views", "score", "rating", "stars", "rate", "percent"),
    *("population", "temperature", "quantity", "num", "价格", "年龄", "金额", "收入"),
}
FILLERS = {"id", "ids", "node", "vertex", "index", "idx", "no", "nr", "key", "name", "节点"}


def find_name(wanted: str | None, names: Collection[str]) -> str | None:
    """That name itself, or else the first that differs only in letter case."""
    if wanted is None or wanted in names:
        return wanted
    return next((name for name in names if name.casefold() == wanted.casefold()), None)


def words_of(name: str) -> list[str]:
    """`FromNodeId` is from, and `user_1` is user and 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=节点)", " ", name).casefold()
    words = (re.sub(r"(?<=\w{3})(node)?id$", "", word) for word in re.findall(r"[^\W\d_]+|\d+", spaced))
    return [word for word in words if word not in FILLERS]


def named_pairs(columns: Sequence[str]) -> list[tuple[str, str]]:
    """The columns whose names differ only as the start of an edge does from its end, such as from_user and to_user."""
    sides: dict[tuple, tuple[list[str], list[str]]] = {}
    for column in columns:
        words = [] if re.fullmatch(r"(column|unnamed)_\d+|\d+", column) else words_of(column)
        for place, word in enumerate(words):
            for family, pair in enumerate(END_WORDS):
                for side in (0, 1):
                    if word in pair[side].split():
                        sides.setdefault((family, *words[:place], *words[place + 1 :]), ([], []))[side].append(column)
    return [(start, end) for starts, ends in sides.values() for start in starts for end in ends]


def is_plain_end(name: str) -> bool:
    """A name such as source or to, which can hardly mean anything but an end of an edge."""
    words = words_of(name)
    return len(words) == 1 and words[0] in " ".join(END_WORDS[0]).split()


def name_two_kinds(first: str, second: str) -> bool:
    """Whether the names read as two kinds of thing, as userId and movieId do, or from_user and to_item.

    A role in only one of them, as in employee and reports_to, makes that name a second node of the first's kind.
    """
    words = [set(words_of(name)) for name in (first, second)]
    one, other = ({word for word in each - ROLE_WORDS if len(word) > 2 or not word.isascii()} for each in words)
    roles = [any(len(word) > 1 or not word.isascii() for word in each & ROLE_WORDS) for each in words]
    unnamed = any(re.fullmatch(r"(column|unnamed)_\d+", name) for name in (first, second))
    return bool(one and other) and not unnamed and one.isdisjoint(other) and roles[0] == roles[1]
