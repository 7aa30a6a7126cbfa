// The service's documents, as far as the page reads them.

/** @typedef {Record<string, string>} Settings Parameters by name, as they go into a query. */

/**
 * @typedef {{type?: string | string[], enum?: string[], anyOf?: Schema[], description?: string, default?: unknown,
 *   minimum?: number, maximum?: number, "x-default"?: string, "x-unit"?: string,
 *   "x-group": string, "x-common"?: boolean}} Schema
 * @typedef {Record<string, Schema>} Schemas
 * @typedef {{name: string, summary: string, iterative?: boolean, parameters: Schemas}} Entry
 * @typedef {{name: string, extension: string, one_slice: boolean}} Format
 * @typedef {{methods: Entry[], operations: Entry[], formats: Format[], reads_files: boolean,
 *   writes_files: boolean}} Methods
 */

/**
 * @typedef {{type?: string, angles?: number | number[], angle_unit?: string, bins?: number,
 *   angle_start?: number, angle_range?: number,
 *   center?: number | "auto", detector_spacing?: number, pixel_size?: number, size?: number[],
 *   source_origin?: number, source_detector?: number, length_unit?: string, volume_center?: number[],
 *   shifts?: Array<number | number[]>}} Geometry
 * @typedef {{name: string, message: string, confidence: number}} Finding
 * @typedef {{geometry: Geometry, evidence?: {beam_by_view?: number[], spoilt_views?: number[],
 *   center_by_row?: number[][]}}} Calibration
 * @typedef {{files: Array<{name: string, type: string, format?: string, size?: number}>, frames: number,
 *   next?: number}} Listing
 * @typedef {{name: string, calls: number, total_ms: number, longest_ms: number}} Timing
 * @typedef {{warnings?: string[], center?: number, iterations?: number, residual?: number[],
 *   findings?: Finding[], profile?: Record<string, Timing[]>}} Info
 * @typedef {{content?: string, geometry?: Geometry, info?: Info, findings?: Finding[]}} Metadata
 * @typedef {{shape: number[], dtype: string}} Frames
 * @typedef {Frames & {name: string, bytes: number, written: string, metadata?: Metadata}} Stored
 */

/**
 * @typedef {{views: number, rows: number, bins: number, flats: number, darks: number,
 *   volume: number[], log: boolean, layout: string, transpose: boolean}} Assumptions
 * @typedef {Frames & {format: string, flats?: Frames, darks?: Frames, file: Metadata, info: Info,
 *   assumed?: Assumptions, geometry?: Geometry, problem?: string, parameter?: string}} Inspection
 */

/**
 * @typedef {{id: string, operation: string, state: string, progress: number, created: string,
 *   finished?: string, seconds_left?: number, iteration?: number, stopped?: boolean, info?: Info,
 *   media_type?: string, label?: string,
 *   error?: {detail: string, parameter?: string}}} Job
 */

/**
 * @typedef {{index: number, name: string, type: string, in_use: boolean, platform: string,
 *   driver: string, compute_units: number, memory_bytes: number, memory_in_use_bytes: number,
 *   float64: boolean, extensions: string[]}} Device
 */

export {};
