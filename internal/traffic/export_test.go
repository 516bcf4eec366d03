package traffic

// The diagram's tests are in another package, since it imports this one.
var (
	PlainSurvey = plainSurvey
	AddPool     = addPool
	Admit       = admit
	OwnGroups   = ownGroups
	FlowOf      = flowOf
)
