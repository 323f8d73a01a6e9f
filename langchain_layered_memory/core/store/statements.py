"""Every statement that the core runs. A parameter is named after its column unless it is a bound of a range."""

from typing import Any

from sqlalchemy import ColumnElement, Table, and_, bindparam, delete, insert, literal_column, select, text, update

from .database import Statement
from .schema import OWNED, deletions, embedders, entries, facts, layers, owners, plans, sessions, vectors

_ZERO: ColumnElement[int] = literal_column("0")
_e = entries.c


def _where(table: Table, *columns: str) -> ColumnElement[bool]:
    return and_(*(table.c[name] == bindparam(name) for name in columns))


def _select(table: Table, columns: str) -> Any:
    return select(*(table.c[name] for name in columns.split()))


def _upsert(table: Table, changes: str, returning: str = "") -> Statement:
    """Both databases spell this alike, though SQLAlchemy has no construct for the two."""
    names = [column.name for column in table.columns]
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(f":{name}" for name in names)
    keys = ", ".join(f'"{column.name}"' for column in table.primary_key)
    adding = f"INSERT INTO {table.name} ({columns}) VALUES ({values})"
    return Statement(text(f"{adding} ON CONFLICT ({keys}) DO UPDATE SET {changes} {returning}"))


def _replacing(*names: str) -> str:
    return ", ".join(f"{name} = excluded.{name}" for name in names)


# Owners
_owner = _select(owners, "name id epoch version")
OWNER = Statement(_owner.where(_where(owners, "name")))
TWO_OWNERS = Statement(_owner.where(owners.c.name.in_([bindparam("name"), bindparam("other")])))
OWNERS_AT_A_TIME = 100
MANY_OWNERS = Statement(_owner.where(owners.c.name.in_([bindparam(f"n{n}") for n in range(OWNERS_AT_A_TIME)])))
ALL_OWNERS = Statement(_owner.order_by(owners.c.name))
CLAIM_OWNER = _upsert(owners, f"version = {owners.name}.version + excluded.version", "RETURNING id, epoch, version")
CLAIM_EXISTING_OWNER = Statement(
    update(owners)
    .where(owners.c.name == bindparam("owner_name"))
    .values(version=owners.c.version + bindparam("step"))
    .returning(owners.c.id, owners.c.epoch, owners.c.version)
)
SET_EPOCH = Statement(update(owners).where(owners.c.id == bindparam("owner")).values(epoch=bindparam("new_epoch")))
DELETE_OWNER = (
    *(Statement(delete(table).where(_where(table, "owner"))) for table in OWNED),
    Statement(delete(owners).where(owners.c.id == bindparam("owner"))),
)

# Deletions
DELETIONS = Statement(select(deletions.c.made))
COUNT_DELETION = _upsert(deletions, f"made = {deletions.name}.made + excluded.made")

# Sessions
SESSION = Statement(_select(sessions, "id length tokens updated").where(_where(sessions, "owner", "name")))
SAVE_SESSION = _upsert(sessions, _replacing("length", "tokens", "updated"))
_listing = (
    select(owners.c.name, sessions.c.name, sessions.c.length, sessions.c.created, sessions.c.updated)
    .join_from(sessions, owners, owners.c.id == sessions.c.owner)
    .order_by(sessions.c.created, sessions.c.name)
)
ALL_SESSIONS = Statement(_listing)
SESSIONS_OF_OWNER = Statement(_listing.where(_where(owners, "name")))
IDLE_SESSIONS = Statement(_listing.where(sessions.c.updated < bindparam("before")))
DELETE_SESSION = (
    Statement(
        delete(vectors).where(
            _where(vectors, "owner"), vectors.c.key.in_(select(_e.key).where(_where(entries, "owner", "session")))
        )
    ),
    Statement(delete(entries).where(_where(entries, "owner", "session"))),
    Statement(delete(layers).where(_where(layers, "owner", "session"))),
    Statement(delete(sessions).where(_where(sessions, "owner"), sessions.c.id == bindparam("session"))),
)

# Messages and documents
_in_force = and_(_where(entries, "owner", "session"), _e.branch == _ZERO)
_from_start = and_(_in_force, _e.position >= bindparam("start"))
_message = _select(entries, "position time utc_offset audience tokens default_counter seal body")
_documents = and_(_in_force, _e.position < _ZERO)
ADD_ENTRY = Statement(insert(entries))
MESSAGES = Statement(_message.where(_from_start, _e.position < bindparam("stop")).order_by(_e.position))
SYSTEM_MESSAGES = Statement(
    _select(entries, "position audience").where(_in_force, _e.kind == literal_column("'system'")).order_by(_e.position)
)
MESSAGE_KEYS = Statement(
    _select(entries, "position digest given_id kind audience").where(_from_start).order_by(_e.position)
)
SET_ASIDE = Statement(
    update(entries)
    .where(_e.owner == bindparam("of_owner"), _e.session == bindparam("of_session"), _e.branch == _ZERO)
    .where(_e.position >= bindparam("start"))
    .values(branch=bindparam("version"))
    .returning(_e.key, _e.tokens)
)
INDEX_ENTRIES = Statement(
    _select(entries, "key session position kind label time utc_offset audience prepared recipe")
    .where(_where(entries, "owner"), _e.key > bindparam("after"), _e.branch == _ZERO)
    .where(_e.kind != literal_column("'system'"))
    .order_by(_e.key)
    .suffix_with(text("LIMIT :limit"))
)
OUTDATED_ENTRIES = Statement(
    _select(entries, "key kind body")
    .where(_where(entries, "owner"), _e.key.between(bindparam("first"), bindparam("last")), _e.branch == _ZERO)
    .where(_e.kind != literal_column("'system'"), _e.recipe != bindparam("recipe"))
)
SAVE_PREPARED = Statement(
    update(entries)
    .where(_e.owner == bindparam("of_owner"), _e.key == bindparam("of_key"))
    .values(prepared=bindparam("new_prepared"), recipe=bindparam("new_recipe"))
)
DOCUMENTS = Statement(_select(entries, "label time utc_offset").where(_documents).order_by(_e.key))
DOCUMENT = Statement(_select(entries, "key digest").where(_documents, _where(entries, "label")))
DELETE_ENTRY = tuple(Statement(delete(table).where(_where(table, "owner", "key"))) for table in (vectors, entries))

# Layers
_of_view = and_(
    layers.c.owner == bindparam("of_owner"),
    layers.c.session == bindparam("of_session"),
    layers.c.view == bindparam("of_view"),
)
LAYERS = Statement(_select(layers, "view body").where(_where(layers, "owner", "session")))
SAVE_LAYERS = _upsert(layers, _replacing("body"))
TAKE_LEASE = Statement(
    update(layers)
    .where(_of_view, (layers.c.lease_until < bindparam("now")) | (layers.c.lease_holder == bindparam("holder")))
    .values(lease_holder=bindparam("holder"), lease_until=bindparam("until"))
    .returning(layers.c.view)
)
EXTEND_LEASE = Statement(
    update(layers)
    .where(_of_view, layers.c.lease_holder == bindparam("holder"))
    .values(lease_until=bindparam("until"))
    .returning(layers.c.view)
)
_cancel_lease = update(layers).where(_of_view).values(lease_holder=_ZERO, lease_until=_ZERO)
CANCEL_LEASE = Statement(_cancel_lease)
RELEASE_LEASE = Statement(_cancel_lease.where(layers.c.lease_holder == bindparam("holder")))

# The plans of tool loops
PLAN = Statement(select(plans.c.body).where(_where(plans, "owner", "session", "view", "turn")))
SAVE_PLAN = _upsert(plans, _replacing("turn", "body"))
DELETE_PLAN = Statement(delete(plans).where(_where(plans, "owner", "session", "view")))
DELETE_PLANS = Statement(delete(plans).where(_where(plans, "owner")))
DELETE_ALL_PLANS = Statement(delete(plans))

# Facts
FACTS = Statement(select(facts.c.body).where(_where(facts, "owner"), facts.c.changed > bindparam("after")))
SAVE_FACT = _upsert(facts, _replacing("changed", "body"))
DELETE_FACT = Statement(delete(facts).where(_where(facts, "owner", "id")))

# The user's embedder
EMBEDDERS = Statement(_select(embedders, "id probe").order_by(embedders.c.id))
ADD_EMBEDDER = Statement(insert(embedders))
VECTORS = Statement(
    _select(vectors, "key packed").where(
        _where(vectors, "owner", "embedder"), vectors.c.key.between(bindparam("first"), bindparam("last"))
    )
)
SAVE_VECTORS = _upsert(vectors, _replacing("embedder", "packed"))

# Archives
EXPORT_SESSIONS = Statement(
    _select(sessions, "id name created updated").where(_where(sessions, "owner")).order_by(sessions.c.id)
)
EXPORT_ENTRIES = Statement(
    _select(entries, "key session position branch kind label time utc_offset audience seal body")
    .where(_where(entries, "owner"), _e.key > bindparam("after"))
    .order_by(_e.key)
    .suffix_with(text("LIMIT :limit"))
)
EXPORT_LAYERS = Statement(
    _select(layers, "session view body").where(_where(layers, "owner")).order_by(layers.c.session, layers.c.view)
)
