"""Why a node got its prediction."""
