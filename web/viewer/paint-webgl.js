// Paints a picture with WebGL 2. Its floats are sent once; window, colours and zoom are uniforms.

/** @typedef {import("./paint-canvas.js").Painting} Painting */

const COVERING_TRIANGLE = `#version 300 es
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`;

const COLOURING = `#version 300 es
precision highp float;
uniform highp sampler2D values, colours;
uniform vec2 origin, scale, window;
uniform float canvasHeight;
uniform int samples;
out vec4 colour;
void main() {
  vec2 size = vec2(textureSize(values, 0));
  vec2 place = vec2(gl_FragCoord.x, canvasHeight - gl_FragCoord.y) - origin;
  if (any(lessThan(place, vec2(0))) || any(greaterThanEqual(place, size * scale))) discard;
  float sum = 0.0;
  for (int j = 0; j < samples; j++)
    for (int i = 0; i < samples; i++) {
      vec2 at = (place - 0.5 + (vec2(i, j) + 0.5) / float(samples)) / scale;
      sum += texelFetch(values, ivec2(clamp(at, vec2(0), size - 1.0)), 0).r;
    }
  float level = (sum / float(samples * samples) - window.x) / (window.y - window.x);
  colour = texelFetch(colours, ivec2(level > 0.0 ? 255.0 * min(level, 1.0) + 0.5 : 0.0, 0), 0);
}`;

/** @param {WebGL2RenderingContext} gl */
function link(gl) {
  const program = /** @type {WebGLProgram} */ (gl.createProgram());
  [COVERING_TRIANGLE, COLOURING].forEach((source, stage) => {
    const shader = gl.createShader(stage === 0 ? gl.VERTEX_SHADER : gl.FRAGMENT_SHADER);
    if (!shader) return;
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  });
  gl.linkProgram(program);
  return gl.getProgramParameter(program, gl.LINK_STATUS) ? program : null;
}

/**
 * The painter answers false where it cannot paint: with no WebGL, after the context is lost, and
 * for a picture beyond the largest texture.
 * @returns {(context: CanvasRenderingContext2D, painting: Painting) => boolean}
 */
export function newWebGlPainter() {
  const canvas = document.createElement("canvas");
  const gl = canvas.getContext("webgl2", { antialias: false, depth: false });
  const program = gl && link(gl);
  if (!gl || !program) return () => false;
  /** @param {string} name */
  const uniform = (name) => gl.getUniformLocation(program, name);
  const largest = gl.getParameter(gl.MAX_TEXTURE_SIZE);
  gl.useProgram(program);
  ["values", "colours"].forEach((name, unit) => {
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    gl.uniform1i(uniform(name), unit);
  });
  /** @type {Float32Array | null} */
  let sent = null;

  return (context, { picture: { width, height, values }, origin, scale, samples, low, high, colours }) => {
    if (gl.isContextLost() || Math.max(width, height) > largest) return false;
    if (canvas.width !== context.canvas.width) canvas.width = context.canvas.width;
    if (canvas.height !== context.canvas.height) canvas.height = context.canvas.height;
    if (values !== sent) {
      gl.activeTexture(gl.TEXTURE0);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.R32F, width, height, 0, gl.RED, gl.FLOAT, values);
      sent = values;
    }
    gl.activeTexture(gl.TEXTURE1);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, 256, 1, 0, gl.RGBA, gl.UNSIGNED_BYTE, colours);
    gl.uniform2fv(uniform("origin"), origin);
    gl.uniform2fv(uniform("scale"), scale);
    gl.uniform2f(uniform("window"), low, high);
    gl.uniform1f(uniform("canvasHeight"), canvas.height);
    gl.uniform1i(uniform("samples"), samples);
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    context.drawImage(canvas, 0, 0);
    return true;
  };
}
