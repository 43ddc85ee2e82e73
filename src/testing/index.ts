export { type ScriptedSplit, type Simulation, type SimulationOptions, simulate } from './simulate.js';
export { type StateStoreTest, stateStoreTests } from './state-store-tests.js';
