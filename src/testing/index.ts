export { type ScriptedSplit, type Simulation, type SimulationOptions, simulate } from './simulate.js';
export { stateStoreTests } from './state-store-tests.js';
