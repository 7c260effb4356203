from contextlib import closing

import pytest
from msgspec.structs import replace
from product import apply

from sleeptime.daemon import settings
from sleeptime.daemon.publish import index_cache
from sleeptime.daemon.publish.index_cache import indexes
from sleeptime.daemon.runtime import Runtime
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta


@pytest.fixture(params=[3, index_cache.MAX_AMENDED + 5], ids=["small", "large"])
def resident(request):
    """The daemon's store. A large project's index is amended, and a small one's built again."""
    with closing(Runtime(settings.load(), resident=True)) as runtime:
        add(runtime, *(f"Filler number {n}." for n in range(request.param)))
        assert found(runtime, "filler")
        yield runtime


def add(runtime, *texts, project="shop"):
    new = [Bullet("", project, "pitfalls", text, Status.ACTIVE, Author.USER) for text in texts]
    return apply(runtime, [Delta("add", None, each) for each in new], "user").deltas[0].item


def change(runtime, bullet, **fields):
    return apply(runtime, [Delta("edit", bullet, replace(bullet, **fields))], "user").deltas[0].item


def found(runtime, query, project="shop"):
    return [bullet.content for bullet in indexes(runtime).index(project).relevant(query, 400)]


def test_recall_follows_every_change_at_once(resident):
    bullet = add(resident, "Use pnpm.")
    assert found(resident, "pnpm") == ["Use pnpm."]
    bullet = change(resident, bullet, content="Use yarn.", pinned=True)
    assert (found(resident, "pnpm"), found(resident, "yarn")) == ([], ["Use yarn."])
    assert indexes(resident).index("shop").essentials(400)[0].id == bullet.id
    change(resident, bullet, status=Status.RETIRED)
    assert found(resident, "yarn") == []


def test_a_bullet_that_was_indexed_first_leaves_when_it_moves_to_another_project(resident):
    bullet = add(resident, "Use pnpm.")
    indexes(resident).clear()
    assert found(resident, "pnpm")
    change(resident, bullet, project="blog")
    assert (found(resident, "pnpm"), found(resident, "pnpm", "blog")) == ([], ["Use pnpm."])


def test_only_global_bullets_reach_other_projects(resident):
    add(resident, "Deploy with care.", project=None)
    add(resident, "Deploy the blog by hand.", project="blog")
    assert found(resident, "deploy") == found(resident, "deploy", None) == ["Deploy with care."]


def test_many_changes_at_once_are_all_taken_up(resident):
    add(resident, *(f"Mind gadget{n}x." for n in range(index_cache.MAX_AMENDED + 1)))
    assert found(resident, "gadget77x") == ["Mind gadget77x."]


def test_a_project_that_fell_off_the_shelf_comes_back_up_to_date(runtime):
    add(runtime, "Use pnpm.")
    first = indexes(runtime).index("shop")
    for number in range(index_cache.MAX_PROJECTS):
        indexes(runtime).index(f"other{number}")
    assert indexes(runtime).index("shop") is not first
    assert found(runtime, "pnpm") == ["Use pnpm."]
