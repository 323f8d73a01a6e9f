"""A small library over the engine, and invented talk to hide things in."""

import random
from datetime import datetime

from langchain_layered_memory.core.recall import Entry, Index, Query, pack_vectors, prepare, rank, select

START = datetime.fromisoformat("2024-03-01T09:00:00+00:00").timestamp()
DAY = 86400

_ENGLISH = (
    ["The garden", "Our train", "That film", "The market", "This recipe", "The concert", "A neighbour", "The river"],
    ["seemed quiet", "ran late", "looked lovely", "felt long", "drew a crowd", "smelled odd", "was noisy"],
    ["after the rain.", "near the bridge.", "during lunch.", "before dawn.", "despite the wind.", "all evening."],
)
_CHINESE = (
    ["花园", "那趟火车", "这部电影", "菜市场", "音乐会", "河边", "图书馆", "楼下的面馆"],
    ["下雨以后", "午饭时间", "天亮之前", "整个晚上", "刮风的时候", "放假期间"],
    ["很安静。", "特别热闹。", "看起来不错。", "让人犯困。", "人山人海。", "有点奇怪。", "十分凉快。"],
)


def chatter(count, seed=0, chinese=False):
    rng = random.Random(seed)
    parts, space = (_CHINESE, "") if chinese else (_ENGLISH, " ")
    return [space.join(rng.choice(each) for each in parts * 2) for _ in range(count)]


class Library:
    def __init__(self):
        self.index = Index()
        self.entries = []

    def add(self, text, kind="user", *, session=1, label="", day=0, tags=(), utc_offset=0, **splitting):
        key = len(self.entries)
        position = -1 if kind == "document" else sum(each.session == session for each in self.entries)
        time = START + day * DAY + key
        self.entries.append(
            Entry(key, session, position, kind, label, time, utc_offset, tags, *prepare([text], **splitting))
        )
        self.index.extend(self.entries[-1:])
        return key

    def talk(self, count, seed=0, chinese=False, **options):
        for n, text in enumerate(chatter(count, seed, chinese)):
            self.add(text, ("user", "assistant")[n % 2], **options)
        return self

    def embed(self, embedder, limit=10**6):
        self.index.set_vectors(
            [(key, pack_vectors(embedder(texts))) for key, texts in self.index.without_vectors(limit)]
        )

    def rank(self, text, *, session=1, today=400, **options):
        return rank(Query(text, session, START + today * DAY, **options), [self.index])

    def recall(self, text, max_tokens=150, **options):
        return select(self.rank(text, **options), max_tokens)


def hiding(*texts, chinese=False):
    """A library with each text among forty messages of talk."""
    library = Library().talk(40, chinese=chinese)
    for n, text in enumerate(texts, 1):
        library.add(text)
        library.talk(40, n, chinese)
    return library
