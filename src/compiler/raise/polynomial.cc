#include "compiler/raise/polynomial.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace circlet {
namespace {

template <typename Operation>
std::vector<double> Combine(const std::vector<double>& a, const std::vector<double>& b,
                            Operation operation) {
  std::vector<double> result(std::max(a.size(), b.size()));
  const size_t a_step = a.size() > 1, b_step = b.size() > 1;
  for (size_t i = 0; i < result.size(); ++i) result[i] = operation(a[i * a_step], b[i * b_step]);
  return result;
}

// Terms that cancel but for rounding, as those with a float's 1 / n in them do, are taken as 0.
double SumOrZero(double a, double b) {
  const double sum = a + b;
  return std::abs(sum) < 4 * std::numeric_limits<float>::epsilon() * std::abs(a) ? 0 : sum;
}

}  // namespace

Polynomial::Powers Polynomial::PowersOf(Product product) {
  Powers powers{};
  for (const int symbol : product) ++powers[symbol];
  return powers;
}

void Polynomial::AddTerm(const Powers& powers, const Coefficient& coefficient) {
  const auto [term, added] = terms_.try_emplace(powers, coefficient);
  Coefficient& sum = term->second;
  if (!added) sum = Combine(sum, coefficient, SumOrZero);
  if (std::all_of(sum.begin(), sum.end(), [](double x) { return x == 0; })) terms_.erase(term);
}

Polynomial Polynomial::Of(Product product) {
  Polynomial result;
  result.AddTerm(PowersOf(product), {1});
  return result;
}

Polynomial Polynomial::Number(double value) {
  Polynomial result;
  result.AddTerm({}, {value});
  return result;
}

Polynomial Polynomial::Constant(std::span<const float> values) {
  Polynomial result;
  result.AddTerm({}, Coefficient(values.begin(), values.end()));
  return result;
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial result = *this;
  for (const auto& [powers, coefficient] : other.terms_) result.AddTerm(powers, coefficient);
  return result;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial result;
  for (const auto& [a_powers, a] : terms_) {
    for (const auto& [b_powers, b] : other.terms_) {
      Powers powers;
      for (int i = 0; i < kSymbols; ++i) powers[i] = a_powers[i] + b_powers[i];
      result.AddTerm(powers, Combine(a, b, std::multiplies<>()));
    }
  }
  return result;
}

std::optional<Polynomial> Polynomial::Over(const Polynomial& divisor) const {
  if (divisor.terms_.size() != 1) return std::nullopt;
  auto [powers, coefficient] = std::pair<Powers, Coefficient>(*divisor.terms_.begin());
  if (coefficient.size() != 1) return std::nullopt;
  for (int& power : powers) power = -power;
  Polynomial inverse;
  inverse.AddTerm(powers, {1 / coefficient[0]});
  return *this * inverse;
}

std::optional<Polynomial> Polynomial::Replace(int symbol,
                                              std::span<const Polynomial> powers) const {
  Polynomial result;
  for (const auto& [own, coefficient] : terms_) {
    if (coefficient.size() != 1 || own[symbol] < 0 || own[symbol] >= std::ssize(powers)) return {};
    Powers others = own;
    others[symbol] = 0;
    Polynomial rest;
    rest.AddTerm(others, coefficient);
    result = result + rest * powers[own[symbol]];
  }
  return result;
}

Polynomial Polynomial::At(Product product) const {
  Polynomial result;
  const auto term = terms_.find(PowersOf(product));
  if (term != terms_.end()) result.AddTerm({}, term->second);
  return result;
}

std::optional<double> Polynomial::NumberAt(Product product) const {
  const auto term = terms_.find(PowersOf(product));
  if (term == terms_.end()) return 0;
  return term->second.size() == 1 ? std::optional(term->second[0]) : std::nullopt;
}

std::vector<float> Polynomial::ToFloats(size_t count) const {
  const auto term = terms_.find({});
  if (term == terms_.end()) return {};
  const Coefficient values = Combine(term->second, Coefficient(count), std::plus<>());
  return {values.begin(), values.end()};
}

bool Polynomial::HasOnly(std::initializer_list<Product> products) const {
  size_t found = 0;
  for (const Product product : products) found += terms_.count(PowersOf(product));
  return found == terms_.size();
}

bool Polynomial::Uses(int symbol) const {
  return std::any_of(terms_.begin(), terms_.end(),
                     [&](const auto& term) { return term.first[symbol] != 0; });
}

bool Polynomial::Modest() const {
  constexpr size_t kMaxTerms = 4;
  constexpr int kMaxPower = 3;
  for (const auto& [powers, coefficient] : terms_) {
    for (const int power : powers) {
      if (std::abs(power) > kMaxPower) return false;
    }
    for (const double value : coefficient) {
      if (!(std::abs(value) <= std::numeric_limits<float>::max())) return false;
    }
  }
  return terms_.size() <= kMaxTerms;
}

}  // namespace circlet
