"""Time the app's cold start, and the Locate map's update against inline GeoJSON.

python -m benchmarks.page_speed
"""

from pathlib import Path
from statistics import median
from time import perf_counter
from urllib.parse import urlsplit

from playwright.sync_api import Browser

from tests.support.app_server import APP_COMMAND, build_streamlit_command, serve_app
from tests.support.browser import launch_chromium

PLACE_NAMES = ["Milano", "Rüdlikon", "Marseille", "Zwingligen", "Tuorta", "Bellerive", "Hinterwil"]
INLINE_PAGE_COMMAND = build_streamlit_command(Path(__file__).with_name("inline_page.py"))
# Both pages are timed from Enter until the first frame rendered after new colors are uploaded
# to the GPU. `readPixels` blocks until that frame is complete.
_RENDER_TIMER_JS = """
const gl = WebGL2RenderingContext.prototype;
const renderTimer = (window.renderTimer = {}); // stage: 0 waiting, 1 colors uploaded, 2 drawn
addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  Object.assign(renderTimer, { start: performance.now(), stage: 0, ms: 0 });
}, true);
for (const upload of ["bufferData", "bufferSubData"]) {
  const original = gl[upload];
  gl[upload] = function (...args) {
    if (args.some((data) => data?.byteLength > 20000)) renderTimer.stage ||= 1;
    return original.apply(this, args);
  };
}
for (const draw of ["drawElements", "drawElementsInstanced", "drawArraysInstanced"]) {
  const original = gl[draw];
  gl[draw] = function (...args) {
    if (renderTimer.start && renderTimer.stage === 1) {
      renderTimer.stage = 2;
      queueMicrotask(() => {
        this.readPixels(0, 0, 1, 1, this.RGBA, this.UNSIGNED_BYTE, new Uint8Array(4));
        renderTimer.ms = performance.now() - renderTimer.start;
      });
    }
    return original.apply(this, args);
  };
}
"""
# True once the map has completed a frame at its full size.
_IS_MAP_RENDERED_JS = """() => {
  const [map] = window.toponymyMaps?.maps.keys() ?? [];
  const canvas = map?.dataset.painted && map.querySelector("canvas");
  if (!canvas || Math.abs(canvas.width - canvas.clientWidth) > 1) return false;
  const gl = canvas.getContext("webgl2");
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
  return true;
}"""
_COLD_START_CASES = {
    "The first map of toponymy app": (APP_COMMAND, _IS_MAP_RENDERED_JS),
    "The same with streamlit run": (build_streamlit_command(), _IS_MAP_RENDERED_JS),
    "A page of one line, with no map": (
        build_streamlit_command(Path(__file__).with_name("empty_page.py")),
        "document.querySelector('[data-testid=stText]')",
    ),
}


def main() -> None:
    """Print the median cold starts, and the time and bytes for a new name on each page."""
    with launch_chromium() as browser:
        rounds = [
            [_time_cold_start(browser, *case) for case in _COLD_START_CASES.values()]
            for _ in range(7)
        ]
        for label, timings in zip(_COLD_START_CASES, zip(*rounds, strict=True), strict=True):
            total_seconds, load_seconds = map(median, zip(*timings, strict=True))
            print(
                f"{label}: {total_seconds:.1f} s after the command, "
                f"{load_seconds:.1f} s after the request"
            )
        with serve_app() as base_url:
            locate_result = _measure_map_update(browser, f"{base_url}/?region=switzerland")
        with serve_app(INLINE_PAGE_COMMAND) as base_url:
            inline_result = _measure_map_update(browser, base_url)
    for label, (ms, byte_count) in {
        "Locate": locate_result,
        "Inline GeoJSON": inline_result,
    }.items():
        print(f"{label}: {ms:,.0f} ms from Enter to the repainted map, {byte_count / 1000:,.1f} kB")
    print(f"Locate is {inline_result[0] / locate_result[0]:.1f} times faster")


def _time_cold_start(browser: Browser, command: list[str], is_ready_js: str) -> tuple[float, float]:
    """Return the seconds until `is_ready_js` holds, from launch and from the first request."""
    with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
        start = perf_counter()
        with serve_app(command) as base_url:
            request_time = perf_counter()
            page.goto(base_url, wait_until="commit")
            page.wait_for_function(is_ready_js, polling=20)
            return perf_counter() - start, perf_counter() - request_time


def _measure_map_update(browser: Browser, app_url: str) -> tuple[float, float]:
    """Return the median milliseconds and WebSocket bytes to update the map for a new name."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(120_000)
    page.add_init_script(_RENDER_TIMER_JS)
    # st.pydeck_chart requests a Carto style even without a basemap.
    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
    frame_sizes: list[int] = []
    page.on(
        "websocket",
        lambda socket: socket.on("framereceived", lambda data: frame_sizes.append(len(data))),
    )
    page.goto(app_url)
    page.locator("canvas").first.wait_for()
    page.wait_for_timeout(5_000)

    times, sizes = [], []
    for name in PLACE_NAMES:
        frame_sizes.clear()
        page.get_by_label("Place name").fill(name)
        page.keyboard.press("Enter")
        times.append(page.wait_for_function("renderTimer.ms", polling=100).json_value())
        page.wait_for_timeout(2_000)
        sizes.append(sum(frame_sizes))
    page.close()
    return median(times), median(sizes)


if __name__ == "__main__":
    main()
