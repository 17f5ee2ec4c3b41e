package inplace

import "reflect"

const SpareVersions = spareVersions

func (h *history) Versions() int { return len(h.tree.all) }

func (h *history) Objects() int { return h.objects.count }

func ReadsSlots(t reflect.Type) bool { return groupShapeOf(t) != nil }
