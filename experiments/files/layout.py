"""Which columns of a table hold what."""

from dataclasses import dataclass

from hierarchy.errors import SettingError
from hierarchy.formats.cells import column_key


@dataclass(frozen=True)
class Layout:
    """Each field is a flag of the command line. Left alone, they mean `text`, `labels` or `label`, and `id`.

    Level columns run from the top level down. An empty `id_column` means row numbers, even beside an `id`.
    """

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    level_columns: tuple[str, ...] = ()
    path_separator: str | None = None
    label_separator: str = "|"
    id_column: str | None = None
    group_column: str | None = None
    weight_column: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.label_columns and self.level_columns:
            raise SettingError("give --label-column or --level-column, not both")
        if not self.label_separator or "\\" in self.label_separator:
            raise SettingError("--label-separator cannot be empty or hold a backslash")
        if self.path_separator is not None and not self.path_separator.strip():
            raise SettingError("--path-separator cannot be empty or a space")
        if self.path_separator and self.label_separator in self.path_separator:
            raise SettingError("--path-separator and --label-separator (| by default) must differ")
        answers = self.label_columns or self.level_columns
        if leaked := set(map(column_key, self.texts)) & set(map(column_key, answers)):
            raise SettingError(f"the column {min(leaked)!r} cannot hold both the text and the labels")

    @property
    def texts(self) -> tuple[str, ...]:
        return self.text_columns or ("text",)
