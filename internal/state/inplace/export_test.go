package inplace

const SpareVersions = spareVersions

func (h *history) Versions() int { return len(h.tree.all) }

func (h *history) Objects() int { return h.objects.count }
