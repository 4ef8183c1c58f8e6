"""Studies in which people answer queries about causal networks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError, suggest
from analysis.models.graph import Graph
from analysis.models.interface import Array, Model, Parameter
from analysis.models.query_set import Query, QuerySet, all_queries, by_action, parse_queries
from analysis.rivals import NETWORK_MODELS
from workbench.tasks.effects import measure_effects
from workbench.tasks.fast_sampler import FAST_SAMPLER
from workbench.tasks.mirrors import bars, shape
from workbench.tasks.task import SHARED, Binding, Bounds, Item, Key, NetworkSection, Setting, Task
from workbench.tasks.teaching import Lesson, best_lesson
from workbench.text import fold

_MAX_GIVEN = {5: 3, 6: 2, 7: 2, 8: 2}
"""By the number of variables: the most that a planned query gives, so that the list stays short."""


@dataclass
class NetworkTask(Task):
    networks: dict[str, NetworkSection]

    name = "network"
    models = NETWORK_MODELS | {FAST_SAMPLER.name: FAST_SAMPLER}
    baseline = "normative"
    item_columns = ["structure", "query"]  # noqa: RUF012
    group_column = "structure"
    reserved = ("c", "m", "b")
    bounds = MappingProxyType({"c": (0.1, 0.9), "m": (0.3, 0.9), "b": (0.1, 0.5), "cases": (16, 40)})
    usual_values = MappingProxyType({"m": 0.75, "b": 0.2})

    def __post_init__(self) -> None:
        self.has_taught_values = any(isinstance(value, float) for value in self.given().values())

    def network_named(self, name: str) -> str:
        """The study's own spelling of a network's name; the only network's if `name` is empty."""
        if not name and len(self.networks) == 1:
            return next(iter(self.networks))
        loose = {re.sub("[ -]", "_", fold(known)): known for known in self.networks}
        if found := name if name in self.networks else loose.get(re.sub("[ -]", "_", fold(name))):
            return found
        problem = f"the study has no network {name!r}" if name else "no structure is named"
        raise InputError(
            f"{problem}. {suggest(name, self.networks)} Each needs a [networks.NAME] section; [keep] leaves rows out."
        )

    def needed_columns(self) -> list[str]:
        return ["query"] if len(self.networks) == 1 else self.item_columns

    def check_item(self, item: Item) -> None:
        if item.query is None or item.table or item.question or item.direction:
            raise InputError("in a study of networks, an item is a query, with no table, question or direction.")
        if item.structure or len(self.networks) == 1:
            self.key(item, {})

    def key(self, item: Item | None, cells: Mapping[str, str]) -> Key:
        item, named, written = item or Item(), cells.get("structure", ""), cells.get("query", "")
        structure = self.network_named(item.structure or named)
        if named and self.network_named(named) != structure:
            raise InputError(f"the row's structure is {named!r}, but [items] says {structure!r}. Correct one of them.")
        graph = self.networks[structure].parsed
        texts = [item.query or written, *([written] if item.query and self.spells_item(written) else [])]
        queries = parse_queries(graph, texts)
        if queries[0] != queries[-1]:
            raise InputError(f"the row's query is {written!r}, but [items] says {item.query!r}. Correct one of them.")
        return structure, queries[0].text(graph)

    def spells_item(self, text: str) -> bool:
        for network in self.networks.values():
            try:
                parse_queries(network.parsed, [text])
            except InputError:
                continue
            return True
        return False

    def order(self, key: Key) -> Any:
        return list(self.networks).index(key[0]), key

    def labels(self, items: pd.DataFrame) -> pd.Series:
        return items["query"]

    def in_words(self, items: pd.DataFrame, row: int) -> str:
        where = f" in {items['structure'].iloc[row]}" if len(self.networks) > 1 else ""
        return f"the query {super().in_words(items, row)}{where}"

    def layout(self, items: pd.DataFrame) -> pd.DataFrame:
        tables = []
        for name, (graph, queries, rows) in self._by_network(items).items():
            # Mirror images are alike only if every link, every cause and every effect is.
            may_pool = not any(isinstance(getattr(self.networks[name], kind), dict) for kind in "cmb")
            table = bars(graph, queries, may_pool)
            table["panel"] = f"{name}: " + table["panel"]
            tables.append(table.set_axis(items.index[rows[table.index]]))
        return pd.concat(tables)

    def candidates(self, declared: list[Item]) -> list[Key]:
        keys = []
        for name, section in self.networks.items():
            own = [item for item in declared if self.network_named(item.structure or name) == name]
            keys += [self.key(item, {"structure": name}) for item in own]
            if not declared:
                size = len(section.parsed.variables)
                queries = all_queries(section.parsed, None if size < 5 else _MAX_GIVEN.get(size, 1))
                keys += [(name, query.text(section.parsed)) for query in queries]
        return keys

    def teachable_values(self, bounds: Bounds) -> list[dict[str, float]]:
        levels = []
        for kind in "cmb":
            low, high = Parameter(f"Each bound of {kind}").checked(bounds[kind]).tolist()
            levels.append(sorted({low, high, *(tenths / 10 for tenths in range(10) if low < tenths / 10 < high)}))
        return [dict(zip("cmb", values, strict=True)) for values in product(*levels)]

    def teaching(self, values: dict[str, float] | None) -> dict[str, Any]:
        settings = {kind: values[kind] if values else SHARED for kind in "cmb"}
        return {"networks": {name: {"graph": section.graph, **settings} for name, section in self.networks.items()}}

    def offered_items(self, present: pd.DataFrame, bounds: Bounds, may_add: bool) -> list[Key]:
        return [*present.itertuples(index=False, name=None), *(self.candidates([]) if may_add else [])]

    def _lesson(self, name: str, queries: list[Query], bounds: Bounds, values: dict[str, float]) -> Lesson:
        section = self.networks[name]
        if not values and not section.is_taught:
            raise InputError(f"Cases follow from c, m and b, and some of {name}'s are free. Give the values to teach.")
        taught = values or section.settings
        c, m, b = (section.parsed.by_place(kind, taught[kind]) for kind in "cmb")
        joint = section.parsed.joint(c, m, b)
        return best_lesson(section.parsed, joint, queries, *map(int, bounds["cases"]))

    def teachable(self, items: pd.DataFrame, bounds: Bounds, sets: Sequence[dict[str, float]] = ({},)) -> Array:
        is_taught = np.zeros((len(sets), len(items)), bool)
        for name, (_, queries, columns) in self._by_network(items).items():
            for row, values in enumerate(sets):
                if values or self.networks[name].is_taught:
                    is_taught[row, columns] = self._lesson(name, queries, bounds, values).is_taught
        return is_taught

    def is_within(self, items: pd.DataFrame, bounds: Bounds) -> bool:
        for section, kind in product(self.networks.values(), bounds.keys() - {"cases"}):
            low, high = bounds[kind]
            if any(isinstance(value, str) or not low <= value <= high for value in section.settings[kind].values()):
                return False
        return super().is_within(items, bounds)

    def cases(self, items: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
        tables = {}
        for name, (graph, queries, _) in self._by_network(items).items():
            counts = self._lesson(name, queries, bounds, {}).counts
            states = np.repeat(np.arange(len(counts)), counts)[::-1]
            tables[name] = pd.DataFrame({each: (states & graph.mask[each]) > 0 for each in graph.variables}).astype(int)
        if len(self.networks) == 1:
            return next(iter(tables.values()))
        return pd.concat(tables, names=["structure"]).astype("Int64").reset_index(0).reset_index(drop=True)

    def as_item(self, key: Key) -> Item:
        return Item(structure=key[0], query=key[1]) if len(self.networks) > 1 else Item(query=key[1])

    def _by_network(self, items: pd.DataFrame) -> dict[str, tuple[Graph, list[Query], Array]]:
        """Each network that the items ask about: its graph, its queries and their positions."""
        structures, texts, found = items["structure"].to_numpy(), items["query"].to_numpy(), {}
        for name, section in self.networks.items():
            if len(columns := np.flatnonzero(structures == name)):
                found[name] = section.parsed, parse_queries(section.parsed, texts[columns]), columns
        return found

    def same_question(self, items: pd.DataFrame) -> Array:
        shapes = np.empty(len(items), object)
        for name, (graph, queries, columns) in self._by_network(items).items():
            shapes[columns] = [name + shape(graph, query) for query in queries]
        return pd.factorize(shapes)[0]

    def _named(self, network: str, kind: str, place: str, among: int) -> str:
        """The name of c, m or b at one place, in tables of results."""
        section = self.networks[network]
        if section.settings[kind][place] == SHARED:
            return kind
        suffix = f"[{place}]" if isinstance(getattr(section, kind), dict) else ""
        return f"{network}.{kind}{suffix}" if among > 1 else kind + suffix

    def given(self) -> dict[str, Setting]:
        return {
            self._named(name, kind, place, len(self.networks)): value
            for name, section in self.networks.items()
            for kind, places in section.settings.items()
            for place, value in places.items()
        }

    def bind(self, items: pd.DataFrame, model: Model) -> Binding:
        present, blocks = self._by_network(items), []
        free: dict[str, Parameter] = {}
        for name, (graph, queries, columns) in present.items():
            model.check_size(len(graph.variables))
            settings = {kind: dict(places) for kind, places in self.networks[name].settings.items()}
            for kind, places in settings.items():
                for place in (place for place, value in places.items() if isinstance(value, str)):
                    places[place] = label = self._named(name, kind, place, len(present))
                    free[label] = Parameter(label)
            for positions in by_action(queries).values():
                asked = QuerySet(graph, [queries[position] for position in positions])
                blocks.append((graph, settings, self.networks[name].is_taught, asked, columns[positions]))

        def predict(rows: int, values: dict[str, Any], own: dict[str, Array]) -> Array:
            predictions = np.empty((rows, len(items)))
            for graph, settings, is_taught, asked, columns in blocks:
                c, m, b = ({place: values.get(str(v), v) for place, v in settings[kind].items()} for kind in "cmb")
                joint = graph.joint(c, m, b, 1 if is_taught else rows, asked.action)
                asked.values = {"c": c, "m": m, "b": b}
                predictions[:, columns] = model.answers((rows, asked.size), joint, asked, **own)
            return predictions

        states = max(2 ** len(graph.variables) for graph, _, _ in present.values())
        strengths = {value for _, settings, *_ in blocks for value in settings["m"].values()} - {0}
        links = tuple(name for name in free if name in strengths) if strengths <= free.keys() else ()
        return Binding(list(free.values()), states, predict, links)

    def description(self) -> str:
        def stated(kind: str, places: dict[str, Setting]) -> str:
            texts = {place: "fitted" if isinstance(value, str) else f"= {value:.3g}" for place, value in places.items()}
            if len(set(texts.values())) == 1:
                return f"{kind} {next(iter(texts.values()))}"
            return ", ".join(f"{kind}[{place}] {text}" for place, text in texts.items())

        networks = [
            f"{section.graph} ({', '.join(stated(*entry) for entry in section.settings.items() if entry[1])})"
            for section in self.networks.values()
        ]
        return (
            "Predictions came from noisy-OR networks with base rate c, causal strength m and background rate b: "
            f"{'; '.join(networks)}."
        )

    def effects(self, items: pd.DataFrame, answers: Array, baseline: Array | None = None) -> pd.DataFrame:
        sizes = {
            (name, effect): size
            for name, (graph, queries, columns) in self._by_network(items).items()
            for effect, size in measure_effects(
                graph, queries, answers[:, columns], None if baseline is None else baseline[columns]
            ).items()
        }
        columns = pd.MultiIndex.from_tuples(sizes, names=["structure", "effect"])
        return pd.DataFrame(np.reshape(list(sizes.values()), (len(sizes), len(answers))).T, columns=columns)

    def structures(self, items: pd.DataFrame) -> pd.Series | None:
        return items["structure"]
