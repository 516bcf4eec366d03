package sandbox

import (
	"slices"
	"time"
)

// rate is the size of a token bucket and its refill per second.
type rate struct{ burst, refill float64 }

type bucketKey struct {
	at     scope
	action string
	rate   rate
}

type bucket struct {
	tokens float64
	filled time.Time
}

// SetThrottling turns the documented token buckets on, all full, or off. They are per account and region: EC2 has one
// for each action, and Elastic Load Balancing one for each version of its API.
func (s *Server) SetThrottling(on bool) {
	defer s.lock()()
	s.buckets = nil
	if on {
		s.buckets = map[bucketKey]*bucket{}
	}
}

func (s *Server) throttle(r *request) *apiError {
	if s.buckets == nil || r.service != "ec2" && r.service != loadBalancing {
		return nil
	}
	key, now := bucketKey{r.scope(), r.Action, rateOf(r)}, time.Now()
	if r.service == loadBalancing {
		key.action, key.rate = r.Params.Get("Version"), rate{40, 10}
	}
	b := s.buckets[key]
	if b == nil {
		b = &bucket{key.rate.burst, now}
		s.buckets[key] = b
	}
	b.tokens, b.filled = min(key.rate.burst, b.tokens+now.Sub(b.filled).Seconds()*key.rate.refill), now
	if b.tokens < 1 {
		return r.throttled()
	}
	b.tokens--
	return nil
}

func rateOf(r *request) rate {
	costly := slices.Contains([]string{"DescribeInstances", "DescribeNetworkInterfaces", "DescribeSecurityGroups"}, r.name)
	switch {
	case r.name == "CreateTags" || r.name == "DeleteTags":
		return rate{100, 10}
	case r.Write:
		return rate{50, 5}
	case costly && !r.args.has("Filter") && !r.args.has("MaxResults") && !r.args.has("NextToken"):
		return rate{50, 10}
	}
	return rate{100, 20}
}
