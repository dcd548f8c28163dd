// Launches the twin of a tile kernel that loads by TMA.
#ifndef AMBI_CORE_TENSOR_MAPS_H
#define AMBI_CORE_TENSOR_MAPS_H

#include "core/launch.h"

// Sets `is_done`, unless it has none, or the arguments or the driver do not allow it.
ambi_status tensor_maps_launch(const Launch *launch, bool *is_done, ambi_error **error);

#endif
