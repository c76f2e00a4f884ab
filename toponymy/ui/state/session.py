"""Typed per-session state.

Each page declares its state as a dataclass whose fields all have defaults, and reads it through
`get_session_state`. String keys of `st.session_state` are for widgets only.
"""

import streamlit as st


def get_session_state[State](state_type: type[State]) -> State:
    """Return the current session's instance of `state_type`, creating it on first use.

    The instance survives reruns and page changes, but not a browser reload. It must not reference
    a shipped atlas, which would then stay in memory after the atlas cache has evicted it.

    Parameters
    ----------
    state_type
        A mutable class that can be constructed without arguments. It must be defined in an
        imported module, because a page script defines its classes again on every run.

    Returns
    -------
    State
        The same object on every call in a session. Assign to its fields to update it.
    """
    key = get_state_key(state_type)
    if key not in st.session_state:
        st.session_state[key] = state_type()
    state: State = st.session_state[key]
    return state


def get_state_key(state_type: type) -> str:
    """Return the `st.session_state` key under which the instance of `state_type` is stored.

    Parameters
    ----------
    state_type
        A class that is passed to `get_session_state`.

    Returns
    -------
    str
        The fully qualified name of the class.
    """
    return f"{state_type.__module__}.{state_type.__qualname__}"
