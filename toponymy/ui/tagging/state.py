"""Editable state of the Tag text page: a document with undo, and a resumable batch of texts."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple
from uuid import uuid4

from toponymy.errors import InputError
from toponymy.geo.place import Place
from toponymy.io.table import Table
from toponymy.text import pipeline, results
from toponymy.text.document import Document, Mention, Role
from toponymy.text.resolution.resolver import resolve_mentions
from toponymy.text.result_schema import TaggingResult
from toponymy.text.sources import TextEntry, table_entries
from toponymy.types import ProgressCallback
from toponymy.ui.state import memory
from toponymy.ui.state.background_job import BackgroundJob

MAX_UNDO_STEPS = 10
MAX_UNDO_CHARACTERS = 2_000_000  # summed over the steps, which all stay in the server's memory
# All results stay in the server's memory, and a compressed upload can expand far beyond its size.
MAX_BATCH_ROWS = 20_000
MAX_BATCH_CHARACTERS = 25_000_000
MAX_BATCH_MENTIONS = 100_000


class CorrectedRow(NamedTuple):
    """A corrected document, and the values that identify its row in a table.

    Attributes
    ----------
    source
        The names of the table and of its text column.
    row_index, row_count
        The zero-based index of the row, and the number of rows in the table.
    cells_hash
        A hash of the row's cells other than the text.
    """

    document: Document
    source: tuple[str, str]
    row_index: int
    row_count: int
    cells_hash: int


class DocumentEditor:
    """A document and its undo history. A change that raises leaves both unchanged.

    Parameters
    ----------
    document
        The initial document.

    Attributes
    ----------
    undo_stack
        Previous documents, oldest first, within `MAX_UNDO_STEPS` and `MAX_UNDO_CHARACTERS`.
    version
        The number of changes so far, including undo steps.
    last_sequence_number
        The sequence number of the last correction received from the browser, which resends each
        correction until it is acknowledged.
    """

    def __init__(self, document: Document) -> None:
        self.document = document
        self.undo_stack: deque[Document] = deque(maxlen=MAX_UNDO_STEPS)
        self.id = uuid4().hex
        self.version = self.last_sequence_number = 0
        self._job: BackgroundJob | None = None

    def update_text(self, text: str, hint: str | None, on_progress: ProgressCallback) -> None:
        """Tag a text in a background job and wait for it, keeping the corrections that apply.

        A running job with the same text and hint is reused. Any other job is cancelled.

        Parameters
        ----------
        text
            The new text. Nothing is tagged if it and `hint` equal the document's.
        hint
            Where the text is from, or None.
        on_progress
            Called periodically with the completed fraction, in [0, 1].

        Raises
        ------
        InputError
            If `text` or `hint` is invalid.
        """
        job, inputs = self._job, (text, hint)
        if job and (job.inputs != inputs or job.future.done()):
            job.is_cancelled = True
            job = self._job = None
        if inputs != (self.document.text, self.document.hint):
            job = self._job = job or BackgroundJob(inputs, partial(self._tag_text, text, hint))
            job.wait_for_completion(on_progress)

    def set_role(self, mention_index: int, role: Role, *, apply_to_repeats: bool) -> None:
        """Correct a mention's role, and resolve the document again.

        Parameters
        ----------
        mention_index
            An index into the document's mentions.
        role
            The new role.
        apply_to_repeats
            Whether to also correct the other mentions with the same name and place.
        """
        mentions = self.document.mentions
        if apply_to_repeats:
            # Setting all the roles first resolves the text once instead of once per mention.
            repeat_key = _get_repeat_key(mentions[mention_index])
            mentions = [
                replace(mention, role=role, confidence=1, role_corrected=True)
                if _get_repeat_key(mention) == repeat_key
                else mention
                for mention in mentions
            ]
        updated_document = replace(self.document, mentions=mentions)
        self._commit_document(pipeline.correct(updated_document, mention_index, role=role))

    def set_place(self, mention_index: int, place: Place | None) -> None:
        """Correct a mention's place, and resolve the document again.

        Parameters
        ----------
        mention_index
            An index into the document's mentions.
        place
            The new place, or None to leave the mention unresolved.
        """
        self._commit_document(pipeline.correct(self.document, mention_index, place=place))

    def undo_last_change(self) -> None:
        """Restore the previous document, if there is one."""
        if self.undo_stack:
            self.document = self.undo_stack.pop()
            self.version += 1

    def _tag_text(self, text: str, hint: str | None, on_progress: ProgressCallback) -> None:
        """Tag `text`, or only resolve it again if it is unchanged, and commit the result."""
        if text == self.document.text:
            document = resolve_mentions(text, self.document.mentions, hint=hint)
        else:
            with memory.use_batch_allocation():
                document = pipeline.tag_text(text, hint=hint, on_progress=on_progress)
            document = pipeline.transfer_corrections(self.document, document)
        on_progress(1)  # raises if the job was cancelled, so that a stale result is not committed
        self._commit_document(document)

    def _commit_document(self, document: Document) -> None:
        """Make `document` current, and push the previous one onto the undo stack."""
        self.undo_stack.append(self.document)
        while sum(len(step.text) for step in self.undo_stack) > MAX_UNDO_CHARACTERS:
            self.undo_stack.popleft()
        self.document = document
        self.version += 1


class TaggingBatch:
    """The rows of a table that have been tagged so far, with the user's corrections.

    Its length is the number of tagged rows.

    Parameters
    ----------
    table, text_column
        The table, and the name of its column of texts.
    hint_column
        The name of a column with a hint for each row, or None.
    hint
        A hint for the whole table, or None.
    corrected_rows
        Corrections from a previous batch, which are applied to the matching rows of this one.

    Attributes
    ----------
    is_running
        Whether the page should tag the remaining rows.

    Raises
    ------
    InputError
        If `table` has more than `MAX_BATCH_ROWS` rows.
    """

    def __init__(
        self,
        table: Table,
        text_column: str,
        hint_column: str | None,
        hint: str | None,
        corrected_rows: Sequence[CorrectedRow] = (),
    ) -> None:
        if len(table) > MAX_BATCH_ROWS:
            raise InputError(
                f"{table.name} has {len(table):,} rows and this page takes {MAX_BATCH_ROWS:,}; "
                "the command “toponymy tag” takes more."
            )
        self.table = table
        self.text_column = text_column
        self.is_running = True
        self.id = uuid4().hex
        self._hint_column, self._hint = hint_column, hint
        # Keyed by index, because an interrupted script run may finish the same row as the next run.
        self._results_by_index: dict[int, TaggingResult] = {}
        self._editors_by_index: dict[int, DocumentEditor] = {}
        self._character_count = self._mention_count = 0
        self._inherited_by_index, self._unmatched_rows = match_corrected_rows(
            corrected_rows, table, text_column
        )

    def __len__(self) -> int:
        return len(self._results_by_index)

    @property
    def is_full(self) -> bool:
        """Whether the results have reached `MAX_BATCH_CHARACTERS` or `MAX_BATCH_MENTIONS`."""
        return (
            self._character_count >= MAX_BATCH_CHARACTERS
            or self._mention_count >= MAX_BATCH_MENTIONS
        )

    def stop_tagging(self) -> None:
        """Clear `is_running`, so that later script runs tag no more rows."""
        self.is_running = False

    def resume_tagging(self) -> None:
        """Set `is_running`, so that the next script run tags the remaining rows."""
        self.is_running = True

    def tag_remaining_rows(self) -> Iterator[int]:
        """Tag rows until the table ends or the batch is full, and then clear `is_running`.

        Yields
        ------
        int
            The number of tagged rows, after each row.
        """
        start_index = len(self)
        entries = table_entries(self.table, self.text_column, self._hint_column)
        for result in results.tag_all(islice(entries, start_index, None), hint=self._hint):
            row_number = start_index + result.row
            index = row_number - 1
            if index not in self._results_by_index:
                document = result.document
                if inherited := self._inherited_by_index.get(index):
                    document = pipeline.transfer_corrections(inherited.document, document)
                self._results_by_index[index] = replace(result, row=row_number, document=document)
                self._character_count += sum(len(str(cell)) for cell in result.entry.cells.values())
                self._mention_count += len(result.document.mentions)
            yield row_number
            if self.is_full:
                break
        self.is_running = False

    def get_editor(self, row_index: int) -> DocumentEditor:
        """Return the editor of a row's document, creating it on first use.

        Parameters
        ----------
        row_index
            The zero-based index of a tagged row.

        Returns
        -------
        DocumentEditor
            An editor whose changes appear in `get_results`.
        """
        document = self._results_by_index[row_index].document
        return self._editors_by_index.setdefault(row_index, DocumentEditor(document))

    def get_results(self) -> list[TaggingResult]:
        """Return the tagged rows in table order, with corrections applied."""
        corrected_results = list(self._results_by_index.values())
        for index, editor in list(self._editors_by_index.items()):
            corrected_results[index] = replace(corrected_results[index], document=editor.document)
        return corrected_results

    def collect_corrected_rows(self) -> list[CorrectedRow]:
        """Return this batch's corrected rows, then the inherited ones that it has not applied."""
        source, row_count = (self.table.name, self.text_column), len(self.table)
        corrected = {
            index: CorrectedRow(
                result.document, source, index, row_count, _hash_other_cells(result.entry)
            )
            for index, result in enumerate(self.get_results())
            if result.document.has_corrections
        }
        pending = [row for index, row in self._inherited_by_index.items() if index not in corrected]
        return [*corrected.values(), *pending, *self._unmatched_rows]

    def get_review_order(self) -> list[int]:
        """Return row indices by descending doubt before correction, so that the order is stable."""
        doubts = [result.doubt for result in list(self._results_by_index.values())]
        return sorted(range(len(doubts)), key=lambda i: (doubts[i] is None, -(doubts[i] or 0)))


def match_corrected_rows(
    corrected_rows: Sequence[CorrectedRow], table: Table, text_column: str
) -> tuple[dict[int, CorrectedRow], list[CorrectedRow]]:
    """Match corrected rows to the rows of a table that may have been sorted or edited.

    The criteria, in order of priority, are: equal text and other cells; other cells that are equal
    and unique; equal text; equal other cells at the same index. The second and fourth require the
    same table and column names. Ties go to the nearest index.

    Parameters
    ----------
    corrected_rows
        If two match the same row, the first takes it.
    table, text_column
        The table to be tagged, and the name of its column of texts.

    Returns
    -------
    matches : dict
        The corrected rows, keyed by their zero-based index in `table`.
    unmatched : list
        The corrected rows that have no match.
    """
    matches: dict[int, CorrectedRow] = {}
    unmatched: list[CorrectedRow] = []
    if not corrected_rows:
        return matches, unmatched
    indices_by_text, indices_by_cells = (
        defaultdict[int, set[int]](set),
        defaultdict[int, set[int]](set),
    )
    for index, entry in enumerate(table_entries(table, text_column)):
        indices_by_text[hash(entry.text)].add(index)
        indices_by_cells[_hash_other_cells(entry)].add(index)

    for row in corrected_rows:
        same_text = indices_by_text[hash(row.document.text)]
        same_cells = indices_by_cells[row.cells_hash]
        is_same_source = row.source == (table.name, text_column)
        has_unique_cells = len(same_cells) == 1 and len(table.columns) > 1
        candidates = same_text & same_cells
        if not candidates and is_same_source and has_unique_cells:
            candidates = same_cells  # the text was edited, and a cell such as an id was not
        candidates = candidates or same_text
        if not candidates and is_same_source and row.row_count == len(table):
            candidates = same_cells & {row.row_index}
        if candidates := candidates - matches.keys():
            _, nearest_index = min((abs(index - row.row_index), index) for index in candidates)
            matches[nearest_index] = row
        else:
            unmatched.append(row)
    return matches, unmatched


def _hash_other_cells(entry: TextEntry) -> int:
    """Hash the cells of `entry` other than its text, such as an id or a date."""
    return hash(repr([cell for name, cell in entry.cells.items() if name != entry.text_column]))


def _get_repeat_key(mention: Mention) -> tuple[list[str], Place | None]:
    """Return a key that is equal for mentions with the same normalized name and place."""
    return mention.text.casefold().split(), mention.place
