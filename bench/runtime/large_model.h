#pragma once

namespace circlet::test {

// Writes a model of over 2 GB to the temporary folder, with its weights after the FlatBuffer, then
// loads and runs it. Throws if a result is wrong.
void MeasureLargeModel();

}  // namespace circlet::test
