"""A corpus, ready to be measured: its events in order, with their types or their vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.catalogue.fields import Texts
from harken.catalogue.plain import Plain
from harken.core.arrays import Bools, Floats, Ints
from harken.core.errors import InputError, Problem
from harken.core.words import counted, some
from harken.encoders.prepared import SHORTEST_S, Prepared, is_paddable
from harken.encoders.protocol import Encoder, Facts
from harken.formats.cells import as_text
from harken.formats.quantities import is_missing
from harken.formats.vectors import VECTORS, read_vectors
from harken.sequences.blocks import Layout
from harken.sequences.clusters import pooled_layers
from harken.sequences.entropy import MOST_TYPES
from harken.workflows.derived import field_of, spelling_notes
from harken.workflows.encoding import encode_places
from harken.workflows.given_vectors import COLUMNS, column_vectors, given_vectors, is_given, vector_files
from harken.workflows.hearing import places_of
from harken.workflows.ordering import Ordering, ordering_of
from harken.workflows.rows import Opened
from harken.workflows.study import Plan
from harken.workflows.vectors import choose_encoder, forget_missing_audio, recordings_of
from harken.workflows.workspace import Workspace

AS_IS, PHYSICAL = "as is", "physical"
_TURN_EVENTS = 512


class View(NamedTuple):
    values: Floats
    """Of shape (events, width)."""
    facts: Facts
    name: str
    """The encoder's, in full."""


@dataclass(frozen=True)
class Corpus:
    plan: Plan
    layout: Layout
    source_name: str
    types: Ints | None
    type_names: list[str]
    views: dict[tuple[str, str], View]
    """By encoder and variant; the physical descriptors are under `PHYSICAL`."""
    checks: dict[str, Texts]
    """Fields that clusters are held against."""
    notes: list[str]
    problems: list[Problem] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def encoders(self) -> list[str]:
        return [encoder for encoder, variant in self.views if variant == AS_IS and encoder != PHYSICAL]

    @property
    def physical(self) -> View | None:
        return self.views.get((PHYSICAL, AS_IS))


class Hearing(NamedTuple):
    encoders: Sequence[str]
    variants: Sequence[str]
    descriptors: str
    most_events: int | None
    is_offered: bool = True
    """Whether audio is described even where no encoder needs it."""


def load_corpus(opened: Opened, plan: Plan, hearing: Hearing, *, seed: int) -> Corpus:
    if plan.type is not None and plan.encoder is not None:
        raise InputError("Types come from a field or from an encoder's vectors. Give --type or --encoder, not both.")
    events, rng = opened.events, np.random.default_rng([seed, 0])
    encoders = [plan.encoder] if plan.encoder else [] if plan.type else list(hearing.encoders)
    plan = plan if encoders else replace(plan, type=plan.type or "label")
    is_wanted = _wanted(events, plan)
    views = {(name, AS_IS): _given(events, name, is_wanted) for name in encoders if is_given(name)}
    events, notes = events.take(is_wanted), list(opened.notes)
    ordering = ordering_of(events, plan, rng=rng)
    is_known = np.ones(len(events), bool) if encoders else field_of(events, str(plan.type))[1] != ""
    if isinstance(events, Events):
        is_known &= events.values("verdict") != "unsure"
    heard = [name for name in encoders if not is_given(name)]
    has_audio = hearing.is_offered and isinstance(events, Events) and events.catalogue.n_samples[events.rows].all()
    if isinstance(events, Events) and opened.workspace and (heard or has_audio):
        is_pooled = _pooled(ordering, hearing.most_events, rng, notes)
        more, is_read = _listen(opened.workspace, events, heard, hearing, is_known & is_pooled, notes)
        if heard or is_read[is_known & is_pooled].all():
            views, is_known = views | more, np.where(is_pooled, is_read, is_known)
        else:
            notes.append("Some audio cannot be read, so nothing is said of the sounds themselves.")
    elif heard:
        raise InputError(
            f"The encoder {heard[0]} needs audio, and a table with start and end times. "
            "Give --type, or --encoder columns:GLOB."
        )
    else:
        is_pooled = np.ones(len(events), bool)
        if opened.workspace:
            forget_missing_audio(opened.workspace)
    if n_unknown := int((~is_known).sum()):
        lost = counted(n_unknown, "event")
        notes.append(f"Left out {lost} with no type, no readable audio or an unsure verdict. A sequence ends at each.")
    return _corpus(events, plan, ordering.without_gaps(is_known & is_pooled), views, notes, opened)


def _corpus(
    events: Events | Plain,
    plan: Plan,
    ordering: Ordering,
    views: Mapping[tuple[str, str], View],
    notes: list[str],
    opened: Opened,
) -> Corpus:
    rows, types, names = ordering.rows, None, []
    if len(rows) < 2:
        raise InputError(
            f"There {'is 1 event' if len(rows) else 'are no events'} with a {plan.type or 'vector'}, and a "
            "sequence takes two."
        )
    if plan.type is not None:
        types, distinct = pd.factorize(field_of(events, plan.type)[1][rows], sort=True)
        if len(names := distinct.tolist()) > MOST_TYPES:
            raise InputError(
                f"{plan.type} has {len(names):,} values, and up to {MOST_TYPES:,} types are taken. "
                f"Is it a measurement? Then use --encoder columns:{plan.type}."
            )
    usual = [name for name in ("label", "duration_s") if name in events.names]
    checks = {name: texts[rows] for name, texts in (field_of(events, one) for one in plan.check or usual)}
    ordered = {key: view._replace(values=view.values[rows]) for key, view in views.items()}
    problems = opened.workspace.all_problems() if opened.workspace else []
    notes += spelling_notes(str(plan.type), names)
    if doubtful := [name for name in names if is_missing(name)]:
        notes.append(f"Counted as types: {some(doubtful)}. Where that means an unknown type, leave the cell empty.")
    return Corpus(
        plan,
        ordering.layout,
        ordering.source_name,
        types,
        names,
        ordered,
        checks,
        notes + ordering.notes,
        problems,
        opened.inputs,
    )


def _wanted(events: Events | Plain, plan: Plan) -> Bools:
    """A rejected event was never there, so its neighbours do follow each other."""
    is_wanted = events.values("verdict") != "absent" if isinstance(events, Events) else np.ones(len(events), bool)
    for name, value in plan.only.items():
        is_wanted &= field_of(events, name)[1] == as_text(value)
    if not is_wanted.any():
        raise InputError("There are no events to work on. Check the filter.")
    return np.asarray(is_wanted)


def _pooled(ordering: Ordering, most_events: int | None, rng: np.random.Generator, notes: list[str]) -> Bools:
    """Sequences at random, up to that many events. Long ones take turns, or one source could fill the pool."""
    whole, is_pooled = ordering.layout.whole, np.zeros(len(ordering.rows), bool)
    drawn = whole.take(rng.permutation(len(whole)))
    is_pooled[ordering.rows[drawn.rows[np.argsort(drawn.steps // _TURN_EVENTS, kind="stable")[:most_events]]]] = True
    if not is_pooled.all():
        notes.append(f"Took {most_events:,} of {len(is_pooled):,} events, from sequences at random: see pool.")
    return is_pooled


def _given(events: Events | Plain, name: str, is_wanted: Bools) -> View:
    if isinstance(events, Events):
        values, facts = given_vectors(events, name, is_wanted, None)
    elif name.startswith(COLUMNS):
        values, facts = column_vectors(events.take(is_wanted), name, None)
    else:
        values = read_vectors(*vector_files(name))[VECTORS]
        if len(values) != len(events):
            raise InputError(
                f"{name} has {counted(len(values), 'row')} for {counted(len(events), 'event')}. "
                "Give one for each, in the table's order."
            )
        values, facts = values[is_wanted], Facts("given", values.shape[2], (0, np.inf))
    return View(pooled_layers(values), facts, name)


def _listen(
    workspace: Workspace, events: Events, encoders: Sequence[str], hearing: Hearing, is_wanted: Bools, notes: list[str]
) -> tuple[dict[tuple[str, str], View], Bools]:
    """A row for every event, and which were read by all the encoders."""
    places, is_read, views = places_of(events.table), is_wanted.copy(), {}
    recordings, is_short = (
        recordings_of(workspace, places[is_wanted]),
        events.table["duration_s"].to_numpy() < SHORTEST_S,
    )

    def encoded(encoder: Encoder, which: Bools, base: Floats) -> Floats:
        done = encode_places(places[which], recordings, encoder, cache=workspace.collection.cache, pool=workspace.pool)
        values = base.copy()
        values[which], is_read[which] = pooled_layers(done.values), is_read[which] & done.is_read
        workspace.problems += [one for one in done.problems if one not in workspace.problems]
        return values

    for name in [*encoders, PHYSICAL]:
        choice = choose_encoder(hearing.descriptors if name == PHYSICAL else name, places[is_wanted], recordings)
        facts, empty = choice.encoder.facts, np.zeros((len(places), choice.encoder.facts.width), np.float32)
        notes += [note for note in choice.notes if note not in notes]
        base = views[name, AS_IS] = View(encoded(Prepared(choice.encoder), is_wanted, empty), facts, choice.name)
        if name != PHYSICAL and "level" in hearing.variants:
            views[name, "level"] = base._replace(
                values=encoded(Prepared(choice.encoder, equalises=True), is_wanted, empty)
            )
        if "padding" in hearing.variants and is_paddable(facts) and (is_wanted & is_short).any():
            views[name, "padding"] = base._replace(
                values=encoded(Prepared(choice.encoder, reflects=True), is_wanted & is_short, base.values)
            )
    return views, is_read
