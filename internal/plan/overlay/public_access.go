package overlay

// A survey shows only what VPC Block Public Access comes to in each subnet, and not the setting and the exclusions behind
// that. So a change that may block more cannot be laid, and is doubted.
const mayBlockInternet = "It may make VPC Block Public Access cut the cluster off from the internet, which ekssg cannot work out from a plan. Run ekssg audit after the apply."

// publicAccessBlock is the setting for all the VPCs of a region.
type publicAccessBlock struct {
	mode string
}

func readPublicAccessBlock(v values) thing {
	b := publicAccessBlock{v.text("internet_gateway_block_mode")}
	v.blind = b.mode != "off"
	return b
}

func (b publicAccessBlock) add(w *world, _ thing) {
	if b.mode != "off" {
		w.doubt(mayBlockInternet)
	}
}

func (publicAccessBlock) remove(*world) {}

// publicAccessExclusion exempts a VPC or a subnet from that setting.
type publicAccessExclusion struct {
	placeID, mode string
}

func readPublicAccessExclusion(v values) thing {
	e := publicAccessExclusion{v.optional("subnet_id"), v.optional("internet_gateway_exclusion_mode")}
	if e.placeID == "" {
		e.placeID = v.optional("vpc_id")
	}
	v.targets = append(v.targets, e.placeID)
	return e
}

func (e publicAccessExclusion) add(w *world, old thing) {
	if old != nil && e.mode != "allow-bidirectional" {
		e.remove(w)
	}
}

func (publicAccessExclusion) remove(w *world) {
	w.doubt(mayBlockInternet)
}
