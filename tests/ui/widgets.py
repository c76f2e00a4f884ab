"""Operate the widgets and the typed session state of a Streamlit `AppTest`."""

from toponymy.ui.state.session import get_state_key


def find_widget(widgets, label):
    (widget,) = (widget for widget in widgets if widget.label == label)
    return widget


def get_headers(app):
    return [header.value.replace("\\", "") for header in app.header]


def click_button(app, key_prefix):
    button = next(button for button in app.button if (button.key or "").startswith(key_prefix))
    return button.click().run()


def upload_file(app, name, content):
    app.file_uploader[0].set_value((name, content, "application/octet-stream")).run()
    assert not app.exception


def select_tab(app, key, label):
    app.session_state[key] = app.query_params[key] = label
    app.run()
    assert not app.exception


def get_app_state(app, state_type):
    """Return the instance that `get_session_state(state_type)` returns inside `app`."""
    return app.session_state[get_state_key(state_type)]


def build_session(*states):
    """Return the session state entries that preset each dataclass instance in `states`."""
    return {get_state_key(type(state)): state for state in states}
