export type { ScriptedSplit } from './scripted-source.js';
export { type Simulation, type SimulationOptions, simulate } from './simulate.js';
export { stateStoreTests } from './state-store-tests.js';
