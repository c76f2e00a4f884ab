"""Disable the request that Streamlit makes to find the machine's external IP address."""

from streamlit import net_util


def disable_external_ip_lookup() -> None:
    """Make Streamlit report no external IP address, for the rest of the process.

    When a page of another origin opens a WebSocket, Streamlit requests checkip.amazonaws.com to
    compare that origin with the machine's address. No configuration option disables the request.
    """
    vars(net_util)["get_external_ip"] = lambda: None
