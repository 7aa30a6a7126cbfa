// What the pointer and the keys do in a pane.

/** @typedef {import("./pane.js").Pane} Pane */
/** @typedef {import("./viewer.js").Viewer} Viewer */

const CLICK_SLACK = 4;
const KEY_ZOOM = Math.SQRT2;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Pane} pane @param {number[]} point */
function pick({ layer, camera }, point) {
  if (layer.onPick && camera.contains(point)) layer.onPick(point.map(Math.floor));
}

/** @param {Pane} pane @param {Viewer} viewer */
export function followPointer(pane, viewer) {
  /** @type {{event: PointerEvent, point: number[], hasMoved: boolean} | null} */
  let press = null;
  pane.element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { event, point: pane.pointOf(event), hasMoved: false };
    pane.element.setPointerCapture(event.pointerId);
  });
  pane.element.addEventListener("pointermove", (event) => {
    const { camera } = pane;
    const point = pane.pointOf(event);
    camera.cursor = camera.contains(point) ? camera.snap(point) : null;
    if (press && Math.hypot(event.x - press.event.x, event.y - press.event.y) > CLICK_SLACK) {
      press.hasMoved = true;
    }
    if (press && press.hasMoved && viewer.showsProfile && !press.event.shiftKey) {
      camera.line = [camera.snap(press.point), camera.snap(point)];
    } else if (press && press.hasMoved) {
      camera.pan(press.point.map((at, axis) => at - point[axis]));
      viewer.paintSoon();
    }
    viewer.mark(pane);
  });
  pane.element.addEventListener("pointerup", () => {
    if (press && !press.hasMoved) pick(pane, press.point);
  });
  pane.element.addEventListener("lostpointercapture", () => { press = null; });
  pane.element.addEventListener("pointerleave", () => {
    pane.camera.cursor = null;
    viewer.mark();
  });
  pane.element.addEventListener("wheel", (event) => {
    event.preventDefault();
    pane.camera.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pane.pointOf(event));
    viewer.paintSoon();
  }, { passive: false });
}

/**
 * Moves the cursor, and pans to keep it in sight.
 * @param {Pane} pane
 * @param {number[]} point
 */
function moveCursor(pane, point) {
  const { camera, element } = pane;
  const cursor = camera.snap(point);
  const { scale } = pane.placement();
  camera.cursor = cursor;
  camera.pan([element.clientWidth, element.clientHeight].map((room, axis) => {
    const offset = cursor[axis] - camera.middle[axis];
    return Math.sign(offset) * Math.max(0, Math.abs(offset) + 0.5 - room / 2 / scale[axis]);
  }));
}

/** @param {Pane} pane @param {Viewer} viewer */
export function followKeys(pane, viewer) {
  pane.element.addEventListener("keydown", (event) => {
    const { camera } = pane;
    const { key } = event;
    const cursor = camera.cursor || camera.snap(camera.middle);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) {
      moveCursor(pane, cursor.map((at, axis) => at + ARROWS[key][axis] * (event.shiftKey ? 10 : 1)));
    } else if (key === "+" || key === "=") camera.zoomBy(KEY_ZOOM, cursor);
    else if (key === "-") camera.zoomBy(1 / KEY_ZOOM, cursor);
    else if (key === "0") camera.fit();
    else if (key === "Enter" && viewer.showsProfile) camera.line = [camera.line[1], cursor];
    else if (key === "Enter") pick(pane, cursor);
    else return;
    event.preventDefault();
    viewer.mark(pane);
    viewer.paintSoon();
  });
}
