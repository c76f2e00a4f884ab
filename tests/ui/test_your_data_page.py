"""Training, opening and locating on the Your data page, without a browser."""

import sys
from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

from tests.patterns.synthetic_data import generate_villages
from tests.ui.widgets import find_widget, get_app_state, select_tab, upload_file
from toponymy.paths import ROOT_DIRECTORY
from toponymy.ui.state.atlas_cache import UserAtlasState
from toponymy.ui.your_data import train_tab

SAVED_ATLAS = (ROOT_DIRECTORY / "tests" / "names" / "format-2.atlas").read_bytes()
OPEN_TAB, TRAIN_TAB, LIST_TAB = "Open a saved atlas", "Train an atlas", "Locate a list"


def encode_villages(row_count=300, **renamed_columns):
    table = generate_villages(row_count, west=30, south=10).rename(columns=renamed_columns)
    return table.to_csv(index=False).encode()


def get_button_labels(app):
    return [button.label for button in app.button]


def test_training_command_is_displayed_without_train_extra(monkeypatch):
    monkeypatch.setattr(train_tab, "has_train_extra", lambda: False)
    app = AppTest.from_file(ROOT_DIRECTORY / "app.py", default_timeout=60)
    app.switch_page("pages/Your_data.py").run()
    assert not app.exception
    assert "toponymy train" in app.code[0].value


def test_latest_trained_or_opened_atlas_is_selected(open_page, atlas, monkeypatch):
    monkeypatch.setattr(train_tab, "has_train_extra", lambda: True)
    trainer = SimpleNamespace(train_atlas_with_lock=lambda *_, **__: atlas)
    monkeypatch.setitem(sys.modules, "toponymy.training.atlas.locked_training", trainer)
    app = open_page("Your data", {"own-tab": OPEN_TAB}, region="switzerland")
    upload_file(app, "realm.atlas", SAVED_ATLAS)
    saved_title = get_app_state(app, UserAtlasState).atlas.region.about.title
    assert {link.proto.query_string for link in app.get("page_link")} == {"region=yours"}

    app.query_params["region"] = "switzerland"
    select_tab(app, "own-tab", TRAIN_TAB)
    upload_file(app, "villages.csv", encode_villages())
    find_widget(app.button, "Train").click().run()
    assert {link.proto.query_string for link in app.get("page_link")} == {"region=yours"}

    select_tab(app, "own-tab", OPEN_TAB)
    assert get_app_state(app, UserAtlasState).atlas is atlas
    upload_file(app, "realm.atlas", SAVED_ATLAS)
    assert get_app_state(app, UserAtlasState).atlas.region.about.title == saved_title
    assert saved_title != atlas.region.about.title


def test_reading_options_are_reset_for_the_next_file(open_page):
    app = open_page("Your data")
    upload_file(app, "first.csv", encode_villages(name="Toponym 1"))
    find_widget(app.text_input, "Name").set_value("Toponym 1")
    find_widget(app.selectbox, "Map").set_value("Flat").run()
    assert not app.error
    select_tab(app, "own-tab", OPEN_TAB)
    select_tab(app, "own-tab", TRAIN_TAB)
    assert find_widget(app.text_input, "Name").value == "Toponym 1"
    find_widget(app.selectbox, "Draw it on").set_value("switzerland").run()

    upload_file(app, "second.csv", encode_villages(310))
    assert not app.error
    assert find_widget(app.selectbox, "Map").value == "Automatic"
    assert any("310 places" in text.value for text in app.markdown)


@pytest.mark.parametrize(("repeat_count", "rare_count"), [(1, 150), (4, 0)])
def test_too_few_names_are_reported_before_training(open_page, repeat_count, rare_count):
    table = (
        generate_villages(1000, west=30, south=10).drop_duplicates("name").head(150 * repeat_count)
    )
    table["name"] = list(table["name"].head(150)) * repeat_count
    app = open_page("Your data")
    upload_file(app, "few.csv", table.to_csv(index=False).encode())
    assert "needs 200 different names" in app.error[0].value
    assert f"there are {rare_count}" in app.error[0].value
    assert "Train" not in get_button_labels(app)


def test_training_command_has_the_selected_encoding(open_page, monkeypatch):
    monkeypatch.setattr(train_tab, "has_train_extra", lambda: False)
    app = open_page("Your data")
    upload_file(app, "names.csv", encode_villages() + "Zürich,10.1,30.1\n".encode("cp1252"))
    texts = [element.value for element in [*app.info, *app.caption]]
    assert sum("was read as" in text for text in texts) == 1
    find_widget(app.selectbox, "Encoding").set_value("cp1252").run()
    assert "--encoding cp1252" in app.code[0].value


def test_list_column_and_encoding_apply_to_one_file(open_page):
    app = open_page("Your data", {"own-tab": LIST_TAB})
    upload_file(app, "first.csv", "id,Toponym\n1,Wrocław\n2,Łódź\n".encode("cp1250"))
    find_widget(app.text_input, "Column of names").set_value("Toponym").run()
    assert "was read as" in app.info[0].value
    find_widget(app.selectbox, "Encoding").set_value("cp1252").run()
    assert app.dataframe[0].value["name"][0] == "Wroc³aw"
    find_widget(app.selectbox, "Encoding").set_value("cp1250").run()
    assert list(app.dataframe[0].value["name"]) == ["Wrocław", "Łódź"]

    upload_file(app, "second.txt", "Zürich\nGenève\n".encode())
    assert list(app.dataframe[0].value["name"]) == ["Zürich", "Genève"]
    assert not app.info
