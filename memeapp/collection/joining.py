"""Joins a table of posts to the memes that a collection has already."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import islice

from memeapp.batch.inputs import Item
from memeapp.batch.metadata import MetadataTable, Post
from memeapp.collection.database import Database
from memeapp.collection.memes import Meme, Memes
from memeapp.collection.metadata import MetadataIndex
from memeapp.collection.pictures import PictureFiles
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.workers import cores, in_order
from memeapp.schema.errors import MemeappError
from memeapp.schema.results import Analysis

_BATCH = 200
Progress = Callable[[int], object]  # is told how many more are done, and may raise to stop it
Judge = Callable[[], Pipeline]  # is called only if a post has to be judged


def with_stored_posts(database: Database, items: Iterable[Item]) -> list[Item]:
    """A meme that is analysed again, as after an upgrade, keeps the post that a table gave it."""
    query = (
        "SELECT place, json_extract(result, '$.post', '$.metadata') FROM memes"
        " WHERE current AND place IS NOT NULL AND id IN (SELECT rowid FROM words WHERE post != '')"
    )
    with database.reading() as sql:
        stored = ((os.fsdecode(place), *json.loads(both)) for place, both in sql.execute(query))
        posts = {place: post for place, post, metadata in stored if metadata is not None}
    return [replace(item, post=item.post or posts.get(item.place)) for item in items]


def table_names(database: Database) -> dict[int, str]:
    """What a table's rows are matched with: each meme's source, or its path if two share one."""
    query = "SELECT id, json_extract(result, '$.source', '$.path') FROM memes WHERE current"
    with database.reading() as sql:
        rows = [(meme, *json.loads(both)) for meme, both in sql.execute(query)]
    uses = Counter(source for _, source, _ in rows)
    return {
        meme: path if path and uses[source] > 1 else source for meme, source, path in rows if source
    }


def join_table(
    database: Database, table: MetadataTable, judge: Judge, progress: Progress = int
) -> list[str]:
    """To every meme that a row names. Returns what to tell the user."""
    names = table_names(database)
    posts = table.posts_of(list(names.values()))
    joined = {meme: posts[name] for meme, name in names.items() if name in posts}
    return [*table.notes(), *_join(database, joined, judge, progress)]


def join_items(
    database: Database, items: Iterable[Item], judge: Judge, progress: Progress = int
) -> list[str]:
    """For a run's pictures, of which those that were done before were not analysed again."""
    posts = {
        item.place: Post(item.post, item.metadata) for item in items if item.metadata is not None
    }
    with database.reading() as sql:
        rows = sql.execute("SELECT id, place FROM memes WHERE current AND place IS NOT NULL")
        places = {meme: os.fsdecode(place) for meme, place in rows}
    joined = {meme: posts[place] for meme, place in places.items() if place in posts}
    return _join(database, joined, judge, progress)


def _join(
    database: Database, posts: Mapping[int, Post], judge: Judge, progress: Progress
) -> list[str]:
    memes, counts = Memes(database), Counter[str]()
    spelled, pipeline = _spellings(database, posts.values()), cache(judge)

    def joined(meme: Meme) -> tuple[Meme, Analysis]:
        post, result = posts[meme.id], meme.result
        cells = {spelled[title]: cell for title, cell in post.metadata.items()}
        if post.words and post.words != result.post and result.status == "ok":
            judged = _with_post(memes[meme.id], post.words, pipeline(), files)
            result, cells = (judged, cells) if judged else (result, cells | {"post": post.words})
        return meme, replace(result, metadata=(meme.result.metadata or {}) | cells)

    wanted = memes.each(sorted(posts), features=False)
    with closing(PictureFiles()) as files, closing(in_order(joined, wanted, cores())) as done:
        while batch := list(islice(done, _BATCH)):
            memes.update({meme.id: new for meme, new in batch if new != meme.result})
            counts["judged"] += sum(new.post != meme.result.post for meme, new in batch)
            counts["kept"] += sum(
                new.post is None and "post" in (new.metadata or ()) and bool(posts[meme.id].words)
                for meme, new in batch
            )
            progress(len(batch))
    told = {
        "judged": "Judged again, with their posts",
        "kept": "Posts kept as a column and not judged, as their memes cannot be analysed again",
    }
    return [f"{told[what]}: {count:,}." for what, count in counts.items() if count]


def _spellings(database: Database, posts: Iterable[Post]) -> dict[str, str]:
    """A later table's "Channel" is the column "channel" of an earlier one."""
    index, titles = MetadataIndex(database), {title for post in posts for title in post.metadata}
    return {title: known.title if (known := index.find(title)) else title for title in titles}


def _with_post(meme: Meme, words: str, pipeline: Pipeline, files: PictureFiles) -> Analysis | None:
    """Under the result's own options: from its vectors, or else from its picture."""
    old = meme.result
    try:
        options = {name: old.options.get(name, usual) for name, usual in vars(Options()).items()}
        pipeline = pipeline.using(**options).beside(words)
        is_fresh = old.bundles.items() <= pipeline.bundles().items()
        if is_fresh and old.text and pipeline.can_revise(old):
            new = pipeline.rejudge(old)
        else:
            given = old.text.value if old.text and "captions" in old.options else None
            new = pipeline.analyze_inline(files.content(meme), given)
    except MemeappError:
        return None
    if new.status != "ok":
        return None
    same = {name: getattr(old, name) for name in ("source", "path", "sha256", "options")}
    same["custom"] = old.custom | new.custom  # a codebook's labels come from no pipeline
    return replace(new, **same)
